package value

import (
	"strconv"
	"strings"
	"time"
)

// Redacted is what is shown in place of a secret.
const Redacted = "(secret)"

// Text gives a scalar as interpolation writes it, secret or not. It is false for other kinds.
func (v Value) Text() (string, bool) {
	switch v.kind {
	case StrKind:
		return v.Str(), true
	case BoolKind:
		return strconv.FormatBool(v.Bool()), true
	case IntKind:
		return strconv.FormatInt(v.Int(), 10), true
	case FloatKind:
		return strconv.FormatFloat(v.Float(), 'f', -1, 64), true
	case DurationKind:
		return durationText(v.Duration()), true
	}
	return "", false
}

// durationText drops the zero units that Go prints: 2h, not 2h0m0s.
func durationText(d time.Duration) string {
	text := strings.Replace(d.String(), "µ", "u", 1)
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// String gives v for a message: in the language's spelling, cut short, and without secrets.
func (v Value) String() string {
	const limit = 200
	var out strings.Builder
	v.write(&out, limit)
	if out.Len() > limit {
		return strings.ToValidUTF8(out.String()[:limit], "") + "…"
	}
	return out.String()
}

func (v Value) write(out *strings.Builder, limit int) {
	switch {
	case v.kind == ListKind:
		writeAll(out, limit, "[]", v.Items(), func(item Value) { item.write(out, limit) })
	case v.kind == MapKind || v.kind == RecordKind:
		writeAll(out, limit, "{}", v.Entries(), func(entry Entry) {
			if v.kind == RecordKind {
				out.WriteString(entry.Key.Str() + " = ")
			} else {
				entry.Key.write(out, limit)
				out.WriteString(": ")
			}
			entry.Value.write(out, limit)
		})
	case v.secret:
		out.WriteString(Redacted)
	case v.kind == StrKind:
		out.WriteString(strconv.Quote(v.Str()[:min(len(v.Str()), limit)]))
	case v.kind == RefKind:
		out.WriteString("@" + v.Ref().String())
	default:
		text, ok := v.Text()
		if !ok {
			text = v.kind.String()
		}
		out.WriteString(text)
	}
}

func writeAll[T any](out *strings.Builder, limit int, brackets string, parts []T, write func(T)) {
	out.WriteByte(brackets[0])
	for i, part := range parts {
		if out.Len() > limit {
			return
		}
		if i > 0 {
			out.WriteString(", ")
		}
		write(part)
	}
	out.WriteByte(brackets[1])
}
