package command

import (
	"fmt"
	"strings"

	"tend/internal/base/style"
)

// capture keeps at most limit bytes of a stream: its start, and its end, where failures are explained.
type capture struct {
	limit      int
	head, tail []byte
	total      int64
}

func (c *capture) Write(p []byte) (int, error) {
	const longestTail = 16 << 10
	tailSize := min(longestTail, c.limit/2)
	c.total += int64(len(p))
	fits := min(len(p), c.limit-tailSize-len(c.head))
	c.head = append(c.head, p[:fits]...)
	c.tail = append(c.tail, p[fits:]...)
	if excess := len(c.tail) - tailSize; excess > 0 {
		c.tail = c.tail[:copy(c.tail, c.tail[excess:])]
	}
	return len(p), nil
}

func (c *capture) isCut() bool { return c.total > int64(c.limit) }

func (c *capture) String() string {
	if !c.isCut() {
		return string(c.head) + string(c.tail)
	}
	return fmt.Sprintf("%s\n[%d bytes cut]\n%s", c.head, c.total-int64(c.limit), c.tail)
}

// LastWords gives the last lines of output, made safe to print.
func LastWords(output string) string {
	const mostBytes, mostLines = 2000, 10
	output = strings.TrimSpace(output)
	lines := strings.Split(output[max(0, len(output)-mostBytes):], "\n")
	words := strings.Join(lines[max(0, len(lines)-mostLines):], "\n")
	if len(words) < len(output) {
		words = "… " + words
	}
	return style.Harmless(words)
}
