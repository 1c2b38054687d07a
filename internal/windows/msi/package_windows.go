package msi

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/hostmend/hostmend/internal/host"
)

// rowLimit bounds one table of a package.
const rowLimit = 1 << 20

// A handle is an MSIHANDLE: a database, a view, a record or a summary.
type handle uint32

func (h handle) close() { _ = call(closeHandle, uintptr(h)) } // it was only read

// withDatabase opens a package read-only. Nothing in it is run.
func withDatabase(path string, read func(db handle) error) error {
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
	var db handle
	if err := call(openDatabase, uintptr(unsafe.Pointer(wide(path))), 0, uintptr(unsafe.Pointer(&db))); err != nil {
		return fmt.Errorf("%s: %w", path, ErrNotPackage)
	}
	defer db.close()
	if err := read(db); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// ReadPackage reads the tables of an .msi file.
func ReadPackage(path string) (p Package, err error) {
	err = withDatabase(path, func(db handle) error {
		if err := p.readProperties(db); err != nil {
			return err
		}
		return errors.Join(p.readActions(db), p.readFiles(db), p.readMedia(db))
	})
	return p, err
}

func (p *Package) readProperties(db handle) error {
	table := map[string]string{}
	err := db.each("Property", "`Property`, `Value`", func(row handle) { table[row.text(1)] = row.text(2) })
	p.Code, p.Name, p.Version = strings.ToUpper(table["ProductCode"]), table["ProductName"], table["ProductVersion"]
	p.UpgradeCode = strings.ToUpper(table["UpgradeCode"])
	p.Properties, p.Hidden = table, table["ARPSYSTEMCOMPONENT"] != ""
	if err == nil && !IsGUID(p.Code) {
		return fmt.Errorf("%w: it has no product code", ErrNotPackage)
	}
	return err
}

// readActions looks at the execute sequence alone: /qn skips the dialogs' one.
func (p *Package) readActions(db handle) error {
	const basicType, showsError, setsFolder, setsProperty = 0x3f, 19, 35, 51 // "Summary List of All Custom Action Types"
	type scheduled struct {
		name, condition string
		place           int
	}
	var sequence []scheduled
	var launch []Action
	custom := map[string]Action{}
	err := errors.Join(
		db.each("InstallExecuteSequence", "`Action`, `Condition`, `Sequence`", func(row handle) {
			if place := row.number(3); place > 0 && row.text(2) != "0" {
				sequence = append(sequence, scheduled{row.text(1), row.text(2), place})
			}
		}),
		db.each("LaunchCondition", "`Condition`", func(row handle) {
			launch = append(launch, Action{Condition: row.text(1), Requires: true})
		}),
		db.each("CustomAction", "`Action`, `Type`, `Source`, `Target`", func(row handle) {
			switch row.number(2) & basicType {
			case showsError:
				custom[row.text(1)] = Action{Refuses: true}
			case setsFolder, setsProperty:
				custom[row.text(1)] = Action{Sets: row.text(3), To: row.text(4)}
			}
		}))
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
	return err
}

func (p *Package) readFiles(db handle) error {
	p.Folders = map[string]string{}
	components := map[string]File{}
	return errors.Join(
		db.each("Directory", "`Directory`, `Directory_Parent`", func(row handle) { p.Folders[row.text(1)] = row.text(2) }),
		db.each("Component", "`Component`, `Directory_`, `Condition`", func(row handle) {
			components[row.text(1)] = File{Folder: row.text(2), Condition: row.text(3)}
		}),
		db.each("File", "`Component_`, `FileName`", func(row handle) {
			file, names := components[row.text(1)], row.text(2)
			file.Name = names[strings.IndexByte(names, '|')+1:] // after its short name
			p.Files = append(p.Files, file)
		}))
}

func (p *Package) readMedia(db handle) error {
	const (
		revisionNumber, wordCount    = 9, 15 // in the summary
		compressedSource, adminImage = 2, 4  // in its word count
		noElevation                  = 8
		noncompressed, compressed    = 0x2000, 0x4000
	)
	var summary handle
	if err := call(getSummaryInformation, uintptr(db), 0, 0, uintptr(unsafe.Pointer(&summary))); err != nil {
		return fmt.Errorf("its summary: %w", err)
	}
	defer summary.close()
	p.PackageCode, _ = summary.property(revisionNumber)
	_, source := summary.property(wordCount)
	p.Unprivileged = source&noElevation != 0

	return errors.Join(
		db.each("File", "`Attributes`", func(row handle) {
			file := row.number(1)
			packedByDefault := source&compressedSource != 0 && file&noncompressed == 0
			packed := file&compressed != 0 || packedByDefault
			p.Loose = p.Loose || !packed || source&adminImage != 0
		}),
		db.each("Media", "`Cabinet`", func(row handle) {
			if name := row.text(1); name != "" && name[0] != '#' {
				p.Cabinets = append(p.Cabinets, name)
			}
		}))
}

// CheckEmbedded reads every cabinet inside a package.
func CheckEmbedded(path string) error {
	return withDatabase(path, func(db handle) error {
		cabinets := map[string]error{}
		err := db.each("Media", "`Cabinet`", func(row handle) {
			if name, embedded := strings.CutPrefix(row.text(1), "#"); embedded {
				cabinets[name] = errors.New("it is missing")
			}
		})
		if err == nil {
			err = db.query("SELECT `Name`, `Data` FROM `_Streams`", func(row handle) {
				if name := row.text(1); cabinets[name] != nil {
					cabinets[name] = CheckCabinet(stream{row, 2})
				}
			})
		}
		for name, fault := range cabinets {
			if fault != nil && err == nil {
				err = fmt.Errorf("its cabinet %s: %w", name, fault)
			}
		}
		return err
	})
}

// each visits some columns of every row of a table. A table that is missing has no rows.
func (h handle) each(table, columns string, visit func(row handle)) error {
	const exists = windows.Errno(1) // MSICONDITION_TRUE
	if !errors.Is(call(isTablePersistent, uintptr(h), uintptr(unsafe.Pointer(wide(table)))), exists) {
		return nil
	}
	if err := h.query("SELECT "+columns+" FROM `"+table+"`", visit); err != nil {
		return fmt.Errorf("its %s table: %w", table, err)
	}
	return nil
}

func (h handle) query(sql string, visit func(row handle)) error {
	var view handle
	if err := call(databaseOpenView, uintptr(h), uintptr(unsafe.Pointer(wide(sql))), uintptr(unsafe.Pointer(&view))); err != nil {
		return err
	}
	defer view.close()
	if err := call(viewExecute, uintptr(view), 0); err != nil {
		return err
	}
	for range rowLimit {
		var row handle
		if err := call(viewFetch, uintptr(view), uintptr(unsafe.Pointer(&row))); errors.Is(err, windows.ERROR_NO_MORE_ITEMS) {
			return nil
		} else if err != nil {
			return err
		}
		visit(row)
		row.close()
	}
	return fmt.Errorf("%w: the limit is %d rows", host.ErrTooLarge, rowLimit)
}

// text returns a record's field, counted from 1.
func (h handle) text(field uintptr) string {
	s, _ := text(func(buffer *uint16, size *uint32) error { // only a stream has no text
		return call(recordGetString, uintptr(h), field, uintptr(unsafe.Pointer(buffer)), uintptr(unsafe.Pointer(size)))
	})
	return s
}

// number returns a record's field as a number; null is 0.
func (h handle) number(field uintptr) int {
	n, _ := strconv.Atoi(h.text(field))
	return n
}

// property returns one of a summary's properties, which is text or a number.
func (h handle) property(id uintptr) (s string, number int32) {
	var kind uint32
	var when windows.Filetime
	s, _ = text(func(buffer *uint16, size *uint32) error { // one that is missing is empty
		return call(summaryInfoGetProperty, uintptr(h), id, uintptr(unsafe.Pointer(&kind)), uintptr(unsafe.Pointer(&number)),
			uintptr(unsafe.Pointer(&when)), uintptr(unsafe.Pointer(buffer)), uintptr(unsafe.Pointer(size)))
	})
	return s, number
}

// A stream is a binary field of a record.
type stream struct {
	record handle
	field  uintptr
}

func (s stream) Read(p []byte) (int, error) {
	size := uint32(len(p))
	if err := call(recordReadStream, uintptr(s.record), s.field, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(unsafe.Pointer(&size))); err != nil {
		return 0, err
	}
	if size == 0 && len(p) > 0 {
		return 0, io.EOF
	}
	return int(size), nil
}
