package daemon

import (
	"context"

	"tend/engine/resource"
	"tend/internal/insight"
)

// Why explains a resource.
func (d *daemon) Why(context.Context, resource.ID) (insight.Explanation, error) {
	return insight.Explanation{}, nil
}
