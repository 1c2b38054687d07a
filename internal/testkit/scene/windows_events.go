package scene

import (
	"encoding/xml"
	"fmt"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/text/textfile"
)

// readEvents reads lines of the form "PROVIDER ID AGE PARAMETERS...", and has wevtutil answer with them.
// A parameter `binary=HEX` is the event's data, and `\n` in any other is a line break.
func (s *Scene) readEvents(_, content string) error {
	var out strings.Builder
	for line := range strings.Lines(strings.TrimSpace(content)) {
		fields := words(line)
		if len(fields) < 3 {
			return fmt.Errorf("%s: too few words", strings.TrimSpace(line))
		}
		age, err := time.ParseDuration(fields[2])
		if err != nil {
			return err
		}
		fmt.Fprintf(&out, "<Event xmlns='http://schemas.microsoft.com/win/2004/08/events/event'><System>"+
			"<Provider Name='%s'/><EventID Qualifiers='0'>%s</EventID><TimeCreated "+
			"SystemTime='%s'/></System><EventData>",
			fields[0], fields[1], Start.Add(-age).Format("2006-01-02T15:04:05.0000000Z"))
		for _, param := range fields[3:] {
			if data, isData := strings.CutPrefix(param, "binary="); isData {
				out.WriteString("<Binary>" + data + "</Binary>")
				continue
			}
			out.WriteString("<Data>")
			_ = xml.EscapeText(&out, []byte(strings.ReplaceAll(param, `\n`, "\n"))) // a Builder never fails
			out.WriteString("</Data>")
		}
		out.WriteString("</EventData></Event>\r\n")
	}
	return s.readCommand("wevtutil.exe qe", string(textfile.EncodeLike([]byte("\xff\xfe"), []byte(out.String()))))
}
