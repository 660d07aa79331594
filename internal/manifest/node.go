package manifest

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	stringTag = "!!str"
	nullTag   = "!!null"
	mergeTag  = "!!merge"
	intTag    = "!!int"
	floatTag  = "!!float"
	boolTag   = "!!bool"
)

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == nullTag }

// entry is one key of a mapping.
type entry struct {
	key   string
	line  int
	value *yaml.Node
	// repeats is the line of an earlier entry with the same key, which this one replaces.
	repeats int
}

type entries []entry

// entriesOf lists a mapping's keys once each, with merge keys applied. As in kubectl, the last of a repeated key wins.
func entriesOf(mapping *yaml.Node) (entries, *Error) {
	result := make(entries, 0, len(mapping.Content)/2)
	index := map[string]int{}
	var merges []*yaml.Node
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := resolve(mapping.Content[i]), resolve(mapping.Content[i+1])
		next := entry{key: key.Value, line: mapping.Content[i].Line, value: value}
		at, repeated := index[key.Value]
		switch {
		case key.Kind != yaml.ScalarNode:
			return nil, errorAt(next.line, "a key must be text; %s", renderFirst)
		case strings.HasPrefix(key.Value, "\u00a0"):
			return nil, errorAt(next.line, "the line is indented with no-break spaces; replace them with plain ones")
		case key.Tag == mergeTag && value.Kind == yaml.SequenceNode:
			merges = append(merges, value.Content...)
		case key.Tag == mergeTag:
			merges = append(merges, value)
		case repeated:
			next.repeats = result[at].line
			result[at] = next
		default:
			index[key.Value] = len(result)
			result = append(result, next)
		}
	}
	for _, merge := range merges {
		if merge = resolve(merge); merge.Kind != yaml.MappingNode {
			return nil, errorAt(merge.Line, "only a mapping can be merged with <<")
		}
		merged, err := entriesOf(merge)
		if err != nil {
			return nil, err
		}
		for _, e := range merged {
			if _, overridden := index[e.key]; !overridden {
				index[e.key] = len(result)
				result = append(result, e)
			}
		}
	}
	return result, nil
}

// find returns the entry of a key. Its value is nil if there is none.
func (es entries) find(key string) entry {
	for _, e := range es {
		if e.key == key {
			return e
		}
	}
	return entry{}
}

// text returns a key's value if it is a scalar.
func (es entries) text(key string) string {
	if value := es.find(key).value; value != nil && !isNull(value) {
		return value.Value
	}
	return ""
}

// shorten keeps a user's text to a length that fits in a message.
func shorten(text string) string {
	const limit = 80
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}
