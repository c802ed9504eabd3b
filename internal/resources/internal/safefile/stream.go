package safefile

import (
	"context"
	"io"

	"tend/resource"
)

type stream struct {
	change  resource.Change
	produce func(context.Context, io.Writer) error
}

// Stream gives the Content that produce writes, once the plan is applied. It
// cannot be compared, so it always counts as the given change. If produce
// fails, what is at the path stays.
func Stream(change resource.Change, produce func(context.Context, io.Writer) error) Content {
	return Content{set: true, stream: &stream{change, produce}}
}

type appender struct {
	fd     int
	offset int64
}

func (a *appender) Write(data []byte) (int, error) {
	if err := writeAt(a.fd, data, a.offset); err != nil {
		return 0, err
	}
	a.offset += int64(len(data))
	return len(data), nil
}
