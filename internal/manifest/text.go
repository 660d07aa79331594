package manifest

import (
	"bytes"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const byteOrderMark = "\ufeff"

// readText returns a file as UTF-8, with a line feed ending each line.
func readText(open func() (io.ReadCloser, error)) ([]byte, error) {
	file, err := open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("the file is larger than %d MiB; split it", maxFileSize>>20)
	}
	if wide := wideEncoding(text); wide != nil {
		if text, err = wide.NewDecoder().Bytes(text); err != nil {
			return nil, err
		}
	}
	// Files that were joined keep a mark each. DOS tools end a file with Ctrl-Z.
	text = bytes.TrimRight(bytes.TrimPrefix(text, []byte(byteOrderMark)), "\x1a")
	for _, ending := range []string{"\r\r\n", "\r\n", "\r", "\n" + byteOrderMark} {
		if bytes.Contains(text, []byte(ending)) {
			text = bytes.ReplaceAll(text, []byte(ending), []byte("\n"))
		}
	}
	return text, checkCharacters(text)
}

// wideEncoding tells UTF-16 and UTF-32 by their mark, or by the zero bytes of a first character in ASCII.
func wideEncoding(text []byte) encoding.Encoding {
	if len(text) < 4 {
		return nil
	}
	switch start := string(text[:2]); {
	case string(text[2:4]) == "\x00\x00":
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case start == "\x00\x00":
		return utf32.UTF32(utf32.BigEndian, utf32.UseBOM)
	case start == "\xff\xfe" || start[1] == 0:
		return xunicode.UTF16(xunicode.LittleEndian, xunicode.UseBOM)
	case start == "\xfe\xff" || start[0] == 0:
		return xunicode.UTF16(xunicode.BigEndian, xunicode.UseBOM)
	}
	return nil
}

func checkCharacters(text []byte) error {
	for line := 1; len(text) > 0; {
		r, size := utf8.DecodeRune(text)
		switch {
		case r == '\n':
			line++
		case r == utf8.RuneError && size == 1:
			return errorAt(line, "the text is neither UTF-8 nor UTF-16; save the file as UTF-8")
		case r == '\x1b':
			return errorAt(line, "the text has a terminal's escape code; write the file again with colours off")
		case r != '\t' && r < unicode.MaxASCII && unicode.IsControl(r):
			return errorAt(line, "the text has the control character %U; remove it, and save the whole file in one encoding", r)
		}
		text = text[size:]
	}
	return nil
}
