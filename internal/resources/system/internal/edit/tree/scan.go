package tree

import (
	"strings"

	"tend/internal/base/lazy"
	"tend/internal/model/data"
	"tend/internal/resources/internal/textedit"
)

// The scanner only finds where keys and values are, in a text that has been
// decoded without fault. What it gets wrong, Setting.Verify refuses.

const space = " \t\r\n"

// mapping is where a map is written: between braces, or as a YAML block.
type mapping struct {
	flow bool
	// open and close are the offsets of the braces.
	open, close int
	members     []member
}

// member is where a key and its value are written.
type member struct {
	key string
	// The key starts at start, and its colon ends at tail. In a block, end is the end of the last line.
	start, tail, value, end int
	// comment is what follows the value on a block key's own line.
	comment string
}

func (m mapping) find(key string) int {
	for i, candidate := range m.members {
		if candidate.key == key {
			return i
		}
	}
	return -1
}

func skipQuoted(text string, i int) int {
	quote := text[i]
	for i++; i < len(text); i++ {
		switch {
		case quote == '"' && text[i] == '\\', quote == '\'' && strings.HasPrefix(text[i:], "''"):
			i++
		case text[i] == quote:
			return i + 1
		}
	}
	return len(text)
}

func startsComment(text string, i int) bool {
	return text[i] == '#' && (i == 0 || strings.IndexByte(space, text[i-1]) >= 0)
}

func skipSpace(text string, i int) int {
	for ; i < len(text); i++ {
		if startsComment(text, i) {
			comment, _, _ := strings.Cut(text[i:], "\n")
			i += len(comment)
		} else if strings.IndexByte(space, text[i]) < 0 {
			break
		}
	}
	return min(i, len(text))
}

// skipValue gives the end of the value at i, which in a flow is before a comma or the closing bracket.
func skipValue(text string, i int, inFlow bool) int {
	end, depth, fresh := i, 0, true
	for ; i < len(text); i = skipSpace(text, end) {
		c, nested := text[i], inFlow || depth > 0
		switch {
		case inFlow && depth == 0 && (c == ',' || c == '}'):
			return end
		case fresh && (c == '"' || c == '\''):
			end, fresh = skipQuoted(text, i), false
			continue
		case (c == '{' || c == '[') && (fresh || nested):
			depth++
		case (c == '}' || c == ']') && depth > 0:
			depth--
		}
		end, fresh = i+1, (inFlow || depth > 0) && strings.IndexByte("{[,:", c) >= 0
	}
	return end
}

// scanKey reads the key at i, and its colon. It is false where there is none.
func scanKey(text string, i int, format data.Format) (m member, ok bool) {
	m.start = i
	end := i
	if text[i] == '"' || text[i] == '\'' {
		end = skipQuoted(text, i)
		if m.key = text[i+1 : max(end-1, i+1)]; strings.ContainsAny(m.key, `\'`) {
			decoded, _ := format.Decode("", text[i:end]) // a key that cannot be read matches none
			m.key = decoded.Str()
		}
		end = skipSpace(text, end)
	} else {
		for end < len(text) && text[end] != '\n' && (text[end] != ':' || end+1 < len(text) && strings.IndexByte(space, text[end+1]) < 0) {
			end++
		}
		m.key = strings.TrimRight(text[i:end], space)
	}
	m.tail = end + 1
	return m, end < len(text) && text[end] == ':'
}

func scanFlow(text string, open int, format data.Format) (mapping, bool) {
	flow := mapping{flow: true, open: open}
	for i := skipSpace(text, open+1); i < len(text); {
		if text[i] == '}' {
			flow.close = i
			return flow, true
		}
		m, ok := scanKey(text, i, format)
		if !ok {
			break
		}
		m.value = skipSpace(text, m.tail)
		m.end = skipValue(text, m.value, true)
		flow.members = append(flow.members, m)
		if i = skipSpace(text, m.end); i < len(text) && text[i] == ',' {
			i = skipSpace(text, i+1)
		}
	}
	return flow, false
}

var scalarHeader = lazy.Regexp(`(^|[:-] +|[!&]\S* +)[|>][-+0-9]*( +#.*)?\s*$`)

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

func isFiller(line string) bool {
	line = strings.TrimLeft(line, " \t")
	return line == "" || line[0] == '#'
}

func isDocumentMark(line string) bool {
	word, _, _ := strings.Cut(line, " ")
	return word == "---" || word == "..." || strings.HasPrefix(line, "%")
}

// scanBlock reads the block mapping on the lines from first up to limit.
func scanBlock(doc *textedit.Doc, first, limit int) (mapping, bool) {
	var block mapping
	lines := doc.Lines()
	for i := first; i < limit; i++ {
		if isFiller(lines[i]) || isDocumentMark(lines[i]) {
			continue
		}
		line := doc.Text[:doc.Start(i)+len(lines[i])]
		m, ok := scanKey(line, doc.Start(i)+indentOf(lines[i]), data.YAML)
		if !ok {
			return block, false
		}
		m.value = skipSpace(line, m.tail)
		valueEnd := m.tail
		if m.value < len(line) {
			valueEnd = skipValue(line, m.value, false)
		}
		m.comment = line[valueEnd:]
		i = lastLine(lines[:limit], i)
		m.end = doc.Start(i) + len(lines[i])
		block.members = append(block.members, m)
	}
	return block, true
}

// lastLine finds the end of the member that starts on a line. The comments after it are not part of it.
func lastLine(lines []string, first int) int {
	indent, last := indentOf(lines[first]), first
	// scalar is the indentation of the line that opened a block scalar, in which # is text.
	scalar := -1
	for i := first; i < len(lines); i++ {
		line, depth := lines[i], indentOf(lines[i])
		text := strings.TrimSpace(line)
		switch {
		case text == "":
			continue
		case scalar >= 0 && depth > scalar:
			last = i
			continue
		case text[0] == '#':
			continue
		case i > first && depth <= indent && text != "-" && !strings.HasPrefix(text, "- ") && text[0] != ']' && text[0] != '}':
			return last
		}
		if last, scalar = i, -1; strings.ContainsAny(text, "|>") && scalarHeader().MatchString(text) {
			scalar = depth
		}
	}
	return last
}
