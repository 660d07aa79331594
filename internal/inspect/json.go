package inspect

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"unicode/utf16"
	"unicode/utf8"
)

const jsonIndent = "  "

// jsonWriter writes a document in pieces, so that a large one is never in memory whole.
type jsonWriter struct {
	out     *bufio.Writer
	encoded bytes.Buffer
	encoder *json.Encoder
	// open means that the document is an object whose fields are being written.
	open bool
	err  error
}

func newJSONWriter(out io.Writer) *jsonWriter {
	w := &jsonWriter{out: bufio.NewWriterSize(out, 64<<10)}
	w.encoder = json.NewEncoder(&w.encoded)
	w.encoder.SetEscapeHTML(false)
	return w
}

func writeJSON(out io.Writer, value any) error {
	w := newJSONWriter(out)
	w.value("", value)
	return w.finish()
}

// value also escapes the controls above ASCII, which encoding/json lets through.
func (w *jsonWriter) value(indent string, value any) {
	w.encoded.Reset()
	w.encoder.SetIndent(indent, jsonIndent)
	w.err = cmp.Or(w.err, w.encoder.Encode(value))
	for rest := bytes.TrimSuffix(w.encoded.Bytes(), []byte("\n")); len(rest) > 0; {
		plain := bytes.IndexFunc(rest, func(r rune) bool { return r > '~' && invisible(r) })
		if plain < 0 {
			w.put(rest)
			return
		}
		w.put(rest[:plain])
		r, size := utf8.DecodeRune(rest[plain:])
		for _, unit := range utf16.AppendRune(nil, r) {
			w.printf(`\u%04x`, unit)
		}
		rest = rest[plain+size:]
	}
}

// These two leave an error for finish to report.
func (w *jsonWriter) put(data []byte)                   { _, _ = w.out.Write(data) }
func (w *jsonWriter) printf(format string, args ...any) { _, _ = fmt.Fprintf(w.out, format, args...) }

func (w *jsonWriter) finish() error {
	if w.open {
		w.printf("\n}")
	}
	w.printf("\n")
	return cmp.Or(w.err, w.out.Flush())
}

// field starts one of the top object's.
func (w *jsonWriter) field(name string) {
	before := "{"
	if w.open {
		before = ","
	}
	w.open = true
	w.printf("%s\n%s%q: ", before, jsonIndent, name)
}

// writeList writes a field of the top object, an item at a time.
func writeList[T any](w *jsonWriter, name string, items iter.Seq[T]) {
	w.field(name)
	w.printf("[")
	separator, end := "\n", "]"
	for item := range items {
		w.printf("%s", separator+jsonIndent+jsonIndent)
		w.value(jsonIndent+jsonIndent, item)
		separator, end = ",\n", "\n"+jsonIndent+"]"
	}
	w.printf("%s", end)
}
