package exec

import (
	"fmt"
	"strings"

	"tend/internal/host/command"
	"tend/resource"
)

const memoVersion = 1

// memo is the stored record of the last successful run. Its Version is 0 if there was none.
type memo struct {
	Version int `json:"version"`
	// Output is kept as bytes, since a JSON string cannot hold what is not UTF-8.
	Stdout []byte `json:"stdout,omitempty"`
	Stderr []byte `json:"stderr,omitempty"`
	Code   int    `json:"code"`
	// Secret keeps the outputs secret even once the spec no longer says so.
	Secret bool `json:"secret,omitempty"`
	// Watched is the fingerprint of the watched paths that the run has dealt with.
	Watched string `json:"watched,omitempty"`
}

func recall(env *resource.Env) (memo, error) {
	var last memo
	err := env.Recall(&last)
	switch {
	case last.Version > memoVersion:
		return memo{}, fmt.Errorf("the record of its last run has format %d, from a newer release of tend", last.Version)
	case err != nil:
		env.Log.Warn("the record of the last run is damaged, so the command counts as never run")
		last = memo{}
	}
	return last, nil
}

func (r *run) remember(result command.Result, watched string) error {
	r.env.SecretMemo = r.secret
	return r.env.Remember(memo{
		Version: memoVersion,
		Stdout:  []byte(strings.TrimSuffix(result.Stdout, "\n")),
		Stderr:  []byte(result.Stderr),
		Code:    result.Code,
		Secret:  r.secret,
		Watched: watched,
	})
}

// outputs has the type of Plan.Outputs.
func (m memo) outputs() any {
	if m.Version == 0 {
		return nil
	}
	return outputs{Stdout: string(m.Stdout), Stderr: string(m.Stderr), Code: m.Code}
}
