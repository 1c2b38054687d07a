package msi

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/windows/win32"
)

// rowLimit bounds one table of a package.
const rowLimit = 1 << 20

// A handle is an MSIHANDLE: a database, a view, a record or a summary.
type handle uint32

func (h handle) close() { _ = win32.Call(closeHandle, h) } // it was only read

// A database is an open package. It keeps the errors of its queries.
type database struct {
	handle
	err error
}

// withDatabase opens a package read-only. Nothing in it is run.
func withDatabase(path string, read func(*database) error) error {
	// The installer has one error for a file that is missing, closed or junk.
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("%s: %w", path, host.ErrNotRegular)
	}

	runtime.LockOSThread() // a handle is closed by the thread that made it
	defer runtime.UnlockOSThread()
	var db database
	if win32.Call(openDatabase, path, 0, &db.handle) != nil {
		return fmt.Errorf("%s: %w", path, ErrNotPackage)
	}
	defer db.close()
	err = read(&db)
	if err = cmp.Or(db.err, err); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// ReadPackage reads the tables of an .msi file.
func ReadPackage(path string) (p Package, err error) {
	err = withDatabase(path, func(db *database) error {
		table := map[string]string{}
		for row := range db.rows("Property", "`Property`, `Value`") {
			table[row.text(1)] = row.text(2)
		}
		p.Code, p.UpgradeCode = strings.ToUpper(table["ProductCode"]), strings.ToUpper(table["UpgradeCode"])
		p.Name, p.Version = table["ProductName"], table["ProductVersion"]
		p.Properties, p.Hidden = table, table["ARPSYSTEMCOMPONENT"] != ""
		if !IsGUID(p.Code) {
			return fmt.Errorf("%w: it has no product code", ErrNotPackage)
		}
		p.readActions(db)
		return p.readFiles(db)
	})
	return p, err
}

// readActions looks at the execute sequence alone: /qn skips the dialogs' one.
func (p *Package) readActions(db *database) {
	const basicType, showsError, setsFolder, setsProperty = 0x3f, 19, 35, 51 // "Summary List of All Custom Action Types"
	type scheduled struct {
		name, condition string
		place           int
	}
	var sequence []scheduled
	for row := range db.rows("InstallExecuteSequence", "`Action`, `Condition`, `Sequence`") {
		if place := row.number(3); place > 0 && row.text(2) != "0" {
			sequence = append(sequence, scheduled{row.text(1), row.text(2), place})
		}
	}
	var launch []Action
	for row := range db.rows("LaunchCondition", "`Condition`") {
		launch = append(launch, Action{Condition: row.text(1), Requires: true})
	}
	custom := map[string]Action{}
	for row := range db.rows("CustomAction", "`Action`, `Type`, `Source`, `Target`") {
		switch row.number(2) & basicType {
		case showsError:
			custom[row.text(1)] = Action{Refuses: true}
		case setsFolder, setsProperty:
			custom[row.text(1)] = Action{Sets: row.text(3), To: row.text(4)}
		}
	}
	slices.SortStableFunc(sequence, func(a, b scheduled) int { return a.place - b.place })
	for _, step := range sequence {
		if action, ok := custom[step.name]; ok {
			action.Condition = step.condition
			p.Actions = append(p.Actions, action)
		} else if step.name == "LaunchConditions" {
			p.Actions, launch = append(p.Actions, launch...), nil
		}
	}
	p.Actions = append(p.Actions, launch...) // even if only its dialogs check them, its author means them
	p.Wrapper = !slices.ContainsFunc(sequence, func(step scheduled) bool { return step.name == "RegisterProduct" })
}

func (p *Package) readFiles(db *database) error {
	const (
		revisionNumber, wordCount    = 9, 15 // in the summary
		compressedSource, adminImage = 2, 4  // in its word count
		noElevation                  = 8
		noncompressed, compressed    = 0x2000, 0x4000
	)
	var summary handle
	if err := win32.Call(getSummaryInformation, db.handle, 0, 0, &summary); err != nil {
		return fmt.Errorf("its summary: %w", err)
	}
	defer summary.close()
	p.PackageCode, _ = summary.property(revisionNumber)
	_, source := summary.property(wordCount)
	p.Unprivileged = source&noElevation != 0

	p.Folders = map[string]string{}
	for row := range db.rows("Directory", "`Directory`, `Directory_Parent`") {
		p.Folders[row.text(1)] = row.text(2)
	}
	components := map[string]File{}
	for row := range db.rows("Component", "`Component`, `Directory_`, `Condition`") {
		components[row.text(1)] = File{Folder: row.text(2), Condition: row.text(3)}
	}
	for row := range db.rows("File", "`Component_`, `FileName`, `Attributes`") {
		file, names, attributes := components[row.text(1)], row.text(2), row.number(3)
		file.Name = names[strings.IndexByte(names, '|')+1:] // after its short name
		p.Files = append(p.Files, file)
		packed := attributes&compressed != 0 || source&compressedSource != 0 && attributes&noncompressed == 0
		p.Loose = p.Loose || !packed || source&adminImage != 0
	}
	for row := range db.rows("Media", "`Cabinet`") {
		if name := row.text(1); name != "" && name[0] != '#' {
			p.Cabinets = append(p.Cabinets, name)
		}
	}
	return nil
}

// CheckEmbedded reads every cabinet inside a package.
func CheckEmbedded(path string) error {
	return withDatabase(path, func(db *database) error {
		cabinets := map[string]error{}
		for row := range db.rows("Media", "`Cabinet`") {
			if name, embedded := strings.CutPrefix(row.text(1), "#"); embedded {
				cabinets[name] = errors.New("it is missing")
			}
		}
		for row := range db.rows(streams, "`Name`, `Data`") {
			if name := row.text(1); cabinets[name] != nil {
				cabinets[name] = CheckCabinet(stream(row))
			}
		}
		for name, fault := range cabinets {
			if fault != nil {
				return fmt.Errorf("its cabinet %s: %w", name, fault)
			}
		}
		return nil
	})
}

// streams is a table that every package has, though none stores it.
const streams = "_Streams"

// rows yields some columns of every row of a table. A table that is missing has no rows.
func (db *database) rows(table, columns string) iter.Seq[handle] {
	return func(yield func(handle) bool) {
		const exists = windows.Errno(1) // MSICONDITION_TRUE
		if table != streams && !errors.Is(win32.Call(isTablePersistent, db.handle, table), exists) {
			return
		}
		if err := db.query("SELECT "+columns+" FROM `"+table+"`", yield); err != nil {
			db.err = errors.Join(db.err, fmt.Errorf("its %s table: %w", table, err))
		}
	}
}

func (h handle) query(sql string, yield func(row handle) bool) error {
	var view, row handle
	if err := win32.Call(databaseOpenView, h, sql, &view); err != nil {
		return err
	}
	defer view.close()
	if err := win32.Call(viewExecute, view, 0); err != nil {
		return err
	}
	for range rowLimit {
		if err := win32.Call(viewFetch, view, &row); errors.Is(err, windows.ERROR_NO_MORE_ITEMS) {
			return nil
		} else if err != nil {
			return err
		}
		more := yield(row)
		if row.close(); !more {
			return nil
		}
	}
	return fmt.Errorf("%w: the limit is %d rows", host.ErrTooLarge, rowLimit)
}

// text returns a record's field, counted from 1.
func (h handle) text(field uintptr) string {
	s, _ := win32.Text(recordGetString, h, field) // only a stream has no text
	return s
}

// number returns a record's field as a number; null is 0.
func (h handle) number(field uintptr) int {
	n, _ := strconv.Atoi(h.text(field))
	return n
}

// property returns one of a summary's properties, which is text or a number.
func (h handle) property(id uintptr) (s string, number int32) {
	s, _ = win32.Text(summaryInfoGetProperty, h, id, new(uint32), &number, new(windows.Filetime)) // or else empty
	return s, number
}

// A stream is a row of [streams], whose second field is read.
type stream handle

func (s stream) Read(p []byte) (int, error) {
	size := uint32(len(p))
	if err := win32.Call(recordReadStream, s, 2, unsafe.SliceData(p), &size); err != nil {
		return 0, err
	}
	if size == 0 && len(p) > 0 {
		return 0, io.EOF
	}
	return int(size), nil
}
