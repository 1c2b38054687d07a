package patch

import (
	"bytes"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A source is a script's text. Each way of changing it returns the new text, and leaves the rest byte for byte.
type source []byte

func offset(pos syntax.Pos) int { return int(pos.Offset()) }

// splice returns the text with another in the place of the bytes from start up to end.
func (s source) splice(start, end int, text string) []byte {
	return slices.Concat(s[:start], []byte(text), s[end:])
}

// indent returns the blanks that open the line, and whether only they precede at.
func (s source) indent(at int) (blanks string, opensLine bool) {
	before := s[bytes.LastIndexByte(s[:at], '\n')+1 : at]
	rest := bytes.TrimLeft(before, " \t")
	return string(before[:len(before)-len(rest)]), len(rest) == 0
}

// before inserts lines above a statement and the comment that introduces it.
func (s source) before(stmt *syntax.Stmt, text string) []byte {
	at := offset(stmt.Pos())
	blanks, opensLine := s.indent(at)
	if !opensLine {
		return s.splice(at, at, "\n"+text)
	}
	for at -= len(blanks); at > 0; {
		previous := bytes.LastIndexByte(s[:at-1], '\n') + 1
		// The #! line and the LSB header stay on top.
		if !bytes.HasPrefix(s[previous:], []byte("# ")) {
			break
		}
		at = previous
	}
	return s.splice(at, at, text)
}

func (s source) atEnd(text string) []byte {
	if !bytes.HasSuffix(s, []byte("\n")) {
		text = "\n" + text
	}
	return s.splice(len(s), len(s), "\n"+text)
}

// endOf returns where a branch's commands end: before the blanks ahead of its ;; or esac.
func (s source) endOf(item *syntax.CaseItem) int {
	if item.OpPos.IsValid() {
		return len(bytes.TrimRight(s[:offset(item.OpPos)], " \t\n"))
	}
	if len(item.Stmts) > 0 {
		return offset(item.Stmts[len(item.Stmts)-1].End())
	}
	last := offset(item.Patterns[len(item.Patterns)-1].End())
	return last + bytes.IndexByte(s[last:], ')') + 1
}

// bodyIndent returns the blanks that a branch's commands have, or would have on lines of their own.
func (s source) bodyIndent(item *syntax.CaseItem) string {
	if len(item.Stmts) > 0 {
		if own, opensLine := s.indent(offset(item.Stmts[0].Pos())); opensLine {
			return own
		}
	}
	blanks, _ := s.indent(offset(item.Pos()))
	return deeper(blanks)
}

// appendTo adds commands at the end of a branch.
func (s source) appendTo(item *syntax.CaseItem, commands code) []byte {
	end := s.endOf(item)
	return s.splice(end, end, commands.below(s.bodyIndent(item)))
}

// startOf returns where the blanks ahead of a branch's first command begin, with the line break among them.
func (s source) startOf(item *syntax.CaseItem) int {
	before := bytes.TrimRight(s[:offset(item.Stmts[0].Pos())], " \t")
	return len(bytes.TrimSuffix(before, []byte("\n")))
}

// prependTo adds commands at the start of a branch that has some.
func (s source) prependTo(item *syntax.CaseItem, commands code) []byte {
	blanks := s.bodyIndent(item)
	return s.splice(s.startOf(item), offset(item.Stmts[0].Pos()), commands.below(blanks)+"\n"+blanks)
}

// replace puts commands in the place of those that a branch has.
func (s source) replace(item *syntax.CaseItem, commands code) []byte {
	return s.splice(s.startOf(item), s.endOf(item), commands.below(s.bodyIndent(item)))
}

// newBranch adds a branch for status, ahead of the one that takes it now.
func (s source) newBranch(clause *syntax.CaseClause, body code) []byte {
	item := clause.Items[max(slices.IndexFunc(clause.Items, takesStatus), 0)]
	at := offset(item.Pos())
	if open := bytes.TrimRight(s[:at], " \t"); bytes.HasSuffix(open, []byte("(")) {
		at = len(open) - 1
	}
	blanks, opensLine := s.indent(at)
	text := block(blanks, "status)", body.then(";;"), "")
	if opensLine {
		at -= len(blanks)
	}
	return s.splice(at, at, text)
}

// code gives lines of shell, indented by blanks and folded to fit.
type code func(blanks string) []string

func only(line string) code { return func(blanks string) []string { return []string{blanks + line} } }

func (c code) then(line string) code {
	return func(blanks string) []string { return append(c(blanks), blanks+line) }
}

// below returns the lines, each after a line break.
func (c code) below(blanks string) string { return "\n" + strings.Join(c(blanks), "\n") }

// deeper indents one level more, with spaces where the script does.
func deeper(blanks string) string {
	if strings.HasSuffix(blanks, " ") {
		return blanks + "  "
	}
	return blanks + "\t"
}

// block returns whole lines: open, the body indented, and closing if there is one.
func block(blanks, open string, body code, closing string) string {
	text := blanks + open + body.below(deeper(blanks)) + "\n"
	if closing != "" {
		text += blanks + closing + "\n"
	}
	return text
}
