package manifest

import "go.yaml.in/yaml/v3"

// The limits are far above real use, and keep a hostile file from taking all memory. docs/cli.md states them.
const (
	maxFileSize = 64 << 20
	maxDepth    = 200
	// maxExpansion is how many bytes the aliases of one file may stand for.
	maxExpansion = 32 << 20
	// nodeSize is what a value counts for, beside its text.
	nodeSize = 16
)

// extent is how large and how deep a node is with its aliases written out.
type extent struct{ size, depth int }

// aliasBudget holds a file's documents to the limits. Those that pass can be walked with no further care.
type aliasBudget struct {
	spent   int
	anchors map[*yaml.Node]extent
}

func (b *aliasBudget) check(document *yaml.Node) error {
	if _, err := b.measure(document, 1); err != nil {
		return err
	}
	return nil
}

func (b *aliasBudget) measure(node *yaml.Node, level int) (extent, *Error) {
	total := extent{size: nodeSize + len(node.Value)}
	if node.Kind == yaml.AliasNode {
		var finished bool
		if total, finished = b.anchors[node.Alias]; !finished {
			return total, errorAt(node.Line, "an alias stands for a value that contains it")
		}
		if b.spent += total.size; b.spent > maxExpansion {
			return total, errorAt(node.Line, "the file's aliases expand to more than %d MiB; use fewer, or split the file", maxExpansion>>20)
		}
	}
	if level+total.depth > maxDepth {
		return total, tooDeep(node.Line)
	}
	for _, child := range node.Content {
		inner, err := b.measure(child, level+1)
		if err != nil {
			return total, err
		}
		total = extent{size: total.size + inner.size, depth: max(total.depth, inner.depth+1)}
	}
	if node.Anchor != "" {
		if b.anchors == nil {
			b.anchors = map[*yaml.Node]extent{}
		}
		b.anchors[node] = total
	}
	return total, nil
}

func tooDeep(line int) *Error {
	return errorAt(line, "values are nested more than %d deep", maxDepth)
}
