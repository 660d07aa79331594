package manifest

import (
	"strconv"
	"strings"

	"github.com/loadline-io/loadline/model"
)

// Position is a line of a file. Line is 0 for the file as a whole.
type Position struct {
	File string
	Line int
}

// String gives file:line.
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// source is where an object was written.
type source struct {
	file string
	root place
}

// place is the line of a value, and those of its fields or items. It is all that is kept of the parser's nodes.
type place struct {
	name     string // empty for a list's item
	line     int
	children []place
}

// Locate finds where a field, spelled as in model.Finding, was written.
// For one that was not, it finds the nearest enclosing field that was.
func (s *Set) Locate(object model.Ref, field string) (Position, bool) {
	from, found := s.sources[object]
	at := &from.root
	for field != "" {
		child, rest := at.descend(field)
		if child == nil {
			break
		}
		at, field = child, rest
	}
	return Position{File: from.file, Line: at.line}, found
}

// descend follows the first segment of a field.
func (p *place) descend(field string) (child *place, rest string) {
	var name string
	if inner, bracketed := strings.CutPrefix(field, "["); bracketed {
		name, rest, _ = strings.Cut(inner, "]")
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(p.children) && p.children[i].name == "" {
			return &p.children[i], rest
		}
	} else {
		name = strings.TrimPrefix(field, ".")
		if end := strings.IndexAny(name, ".["); end >= 0 {
			name, rest = name[:end], name[end:]
		}
	}
	return p.child(name), rest
}

func (p *place) child(name string) *place {
	for i := range p.children {
		if p.children[i].name == name {
			return &p.children[i]
		}
	}
	return nil
}

// segment is a step into a value: a field, a map's key, or else a list's item.
type segment struct {
	name  string
	key   bool
	index int
}

type fieldPath []segment

func (f fieldPath) String() string {
	var text strings.Builder
	for _, s := range f {
		switch {
		case s.key:
			text.WriteString("[" + s.name + "]")
		case s.name == "":
			text.WriteString("[" + strconv.Itoa(s.index) + "]")
		default:
			text.WriteString("." + s.name)
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}
