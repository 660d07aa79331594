package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"go.yaml.in/yaml/v3"
)

// isJSON also holds for several values in a row, as jq writes them. That, and
// escapes of surrogate pairs, is why JSON is not simply left to the YAML parser.
func isJSON(text []byte) bool {
	text = bytes.TrimSpace(text)
	if len(text) == 0 || text[0] != '{' && text[0] != '[' {
		return false
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	for {
		if err := decoder.Decode(new(json.RawMessage)); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

func jsonDocuments(text []byte) iter.Seq2[*yaml.Node, error] {
	return func(yield func(*yaml.Node, error) bool) {
		tokens := jsonTokens{Decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1}
		tokens.UseNumber()
		for tokens.More() {
			if node, err := tokens.node(1); !yield(node, err) || err != nil {
				return
			}
		}
	}
}

// jsonTokens turns JSON into the nodes that YAML gives.
type jsonTokens struct {
	*json.Decoder
	text []byte
	// line is the one that the offset counted lies on.
	line    int
	counted int64
}

func (t *jsonTokens) node(level int) (*yaml.Node, error) {
	token, err := t.Token()
	if err != nil {
		return nil, errorAt(t.line, "not valid JSON")
	}
	t.line += bytes.Count(t.text[t.counted:t.InputOffset()], []byte("\n"))
	t.counted = t.InputOffset()
	if level > maxDepth {
		return nil, tooDeep(t.line)
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: t.line}
	switch token := token.(type) {
	case nil:
		node.Value = "null"
	case string:
		node.Value, node.Style = token, yaml.DoubleQuotedStyle
	case json.Delim:
		if node.Kind = yaml.SequenceNode; token == '{' {
			node.Kind = yaml.MappingNode
		}
		for t.More() {
			child, err := t.node(level + 1)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err = t.Token()
	default:
		node.Value = fmt.Sprint(token)
	}
	return node, err
}

// appendJSON writes a node as JSON, with its keys in the order written.
func appendJSON(out []byte, node *yaml.Node) ([]byte, *Error) {
	switch node = resolve(node); node.Kind {
	case yaml.SequenceNode:
		out = append(out, '[')
		for _, item := range node.Content {
			var err *Error
			if out, err = appendJSON(out, item); err != nil {
				return nil, err
			}
			out = append(out, ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']'), nil
	case yaml.MappingNode:
		entries, err := entriesOf(node)
		out = append(out, '{')
		for i := 0; i < len(entries) && err == nil; i++ {
			out, err = appendJSON(append(appendString(out, entries[i].key), ':'), entries[i].value)
			out = append(out, ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}'), err
	default:
		if isNull(node) {
			return append(out, "null"...), nil
		}
		if node.ShortTag() != stringTag && json.Valid([]byte(node.Value)) {
			return append(out, node.Value...), nil
		}
		return appendString(out, node.Value), nil
	}
}

func appendString(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return append(out, quoted...)
}
