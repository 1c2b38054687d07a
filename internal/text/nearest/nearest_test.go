package nearest

import "testing"

func TestOnlyASlipIsLikely(t *testing.T) {
	choices := []string{"cron", "nginx", "ssh", "Spooler"}
	for word, want := range map[string]string{"ngnix": "nginx", "sshd": "ssh", "SPOOLER": "Spooler", "postfix": "", "sm": "", "": ""} {
		if got := Likely(word, choices); got != want {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
	if got := Likely("ssh", nil); got != "" {
		t.Errorf("got %q of no choices", got)
	}
}
