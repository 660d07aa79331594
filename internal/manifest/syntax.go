package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// searchWindow bounds the text that is parsed again to find the line of a syntax error.
const searchWindow = 1 << 20

// documents yields each document's value in turn, so that only one is in memory. An error ends it.
func documents(text []byte) iter.Seq2[*yaml.Node, error] {
	if isJSON(text) {
		return jsonDocuments(text)
	}
	return func(yield func(*yaml.Node, error) bool) {
		lastGood := 1
		err := parseYAML(text, func(document *yaml.Node) bool {
			lastGood = document.Line
			return len(document.Content) == 0 || yield(document.Content[0], nil)
		})
		if err != nil {
			yield(nil, explain(text, lastGood, err))
		}
	}
}

func parseYAML(text []byte, visit func(document *yaml.Node) bool) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if !visit(&document) {
			return nil
		}
	}
}

var parserMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

// explain words a syntax error. The parser names the line on which the enclosing
// block starts, so the line at fault is found as the shortest text that fails alike.
func explain(text []byte, lastGood int, err error) *Error {
	parts := parserMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	problem := parts[2]
	fault := &Error{Position: Position{Line: max(line, lastGood)}}

	window := text[lineStart(text, lastGood):]
	window = window[:min(len(window), searchWindow)]
	lines := bytes.Count(window, []byte("\n")) + 1
	parse := func(count int) (last *yaml.Node, failure string) {
		if err := parseYAML(window[:lineStart(window, count+1)], func(document *yaml.Node) bool { last = document; return true }); err != nil {
			return nil, err.Error()
		}
		return last, ""
	}
	if _, whole := parse(lines); strings.HasSuffix(whole, problem) {
		good := sort.Search(lines, func(count int) bool { _, failure := parse(count + 1); return failure == whole })
		fault.Line = lastGood + good
		if last, _ := parse(good); last != nil {
			if field := lastField(last); field != "" {
				fault.Field = "after " + field
			}
		}
	}

	switch {
	case strings.Contains(problem, "exceeded max depth"):
		return tooDeep(fault.Line)
	case strings.Contains(problem, "unknown anchor"):
		problem = "a value starts with * but names no anchor" // the parser's words quote the value
	}
	before := text[lineStart(text, fault.Line-1):lineStart(text, fault.Line)]
	written, _, _ := bytes.Cut(text[lineStart(text, fault.Line):], []byte("\n"))
	fault.Message = fmt.Sprintf("not valid YAML or JSON: %s; %s", problem, advice(string(before), string(written), problem))
	return fault
}

// lineStart returns the offset of a line, counted from 1, or the text's length if it has fewer.
func lineStart(text []byte, line int) int {
	offset := 0
	for written := range bytes.Lines(text) {
		if line--; line <= 0 {
			break
		}
		offset += len(written)
	}
	return offset
}

// lastField names the field that a document ends with. It stops short of the keys of a Secret's data.
func lastField(node *yaml.Node) string {
	var field fieldPath
	for len(node.Content) > 0 && len(field) < maxDepth {
		last := len(node.Content) - 1
		if node.Kind == yaml.SequenceNode {
			field = append(field, segment{index: last})
		} else if node.Kind == yaml.MappingNode {
			name := node.Content[last-1].Value
			if field = append(field, segment{name: shorten(cmp.Or(name, "?")), key: strings.Contains(name, ".")}); name == "data" || name == "stringData" {
				break
			}
		}
		node = node.Content[last]
	}
	return field.String()
}

const renderFirst = "this looks like a template, so render it first, as in `helm template . | loadline plan -f -`"

func advice(before, line, problem string) string {
	content := strings.TrimLeft(line, " \t")
	switch {
	case strings.Contains(before+line, "{{"):
		return renderFirst
	case slices.ContainsFunc([]string{"<<<<<<<", "=======", ">>>>>>>"}, func(mark string) bool { return strings.HasPrefix(line, mark) }):
		return "resolve the merge conflict"
	case strings.Contains(line[:len(line)-len(content)], "\t"):
		return "indent with spaces, not tabs"
	case strings.HasPrefix(line, "```"):
		return "remove the Markdown fence"
	case strings.Contains(before+line, "\u00a0"):
		return "replace the no-break spaces with plain ones"
	case strings.Contains(line, ": *") || strings.HasPrefix(content, "- *"):
		return "put quotes round a value that starts with *"
	case strings.Contains(problem, "end of stream") || strings.Contains(problem, "expected ',' or") || strings.Contains(problem, "document indicator"):
		return "look for a missing comma, or a quote or bracket that is not closed"
	}
	return "check the indentation, colons and quotes on this line and the one before"
}
