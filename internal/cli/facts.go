package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"tend/internal/base/style"
	"tend/internal/host/facts"
	"tend/internal/model/data"
	"tend/internal/model/diag"
	"tend/internal/model/value"
)

type factsCommand struct {
	Fact string `arg:"" optional:"" help:"Print only this one, such as os.family or facts.rack."`
	nodeFlags
}

// Run prints what it could gather, even if some fact fails.
func (c *factsCommand) Run(a *app) error {
	config, err := c.config(a)
	if err != nil {
		return err
	}
	inventory, problems := facts.Inventory(a.ctx, config.Name, config.Labels, config.FactsDirs)
	inventory, unreachable := facts.WithEC2(a.ctx, inventory, config.AWS)
	chosen, err := selectFact(inventory, strings.TrimPrefix(c.Fact, "host."))
	if err == nil {
		err = printFacts(a, chosen)
	}
	return errors.Join(problems, unreachable, err)
}

func selectFact(v value.Value, path string) (value.Value, error) {
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		next, found := v.Field(name)
		if !found {
			var names []string
			for _, entry := range v.Entries() {
				names = append(names, entry.Key.Str())
			}
			unknown := diag.Diagnostic{Message: fmt.Sprintf("there is no fact %q", path), Hint: diag.DidYouMean(name, names)}
			return v, errors.New(unknown.String())
		}
		v = next
	}
	return v, nil
}

// printFacts prints a scalar bare, for scripts, and anything else as YAML.
func printFacts(a *app, v value.Value) error {
	format := data.YAML
	if a.JSON {
		format = data.JSON
	}
	encoded, err := format.Encode(v)
	if err != nil {
		return err
	}
	result := struct {
		versioned
		Facts json.RawMessage `json:"facts"`
	}{thisVersion(), json.RawMessage(encoded)}
	return printResult(a, result, func(style.Style) string {
		if text, scalar := v.Text(); scalar {
			return text + "\n"
		}
		return encoded
	})
}
