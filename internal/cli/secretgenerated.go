package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"text/tabwriter"
	"time"

	"tend/internal/base/style"
	"tend/internal/host/secrets"
)

type secretListCommand struct{}

// generatedSecret is what may be shown of one.
type generatedSecret struct {
	Name    string       `json:"name"`
	Kind    secrets.Kind `json:"kind"`
	Created time.Time    `json:"created_at"`
	Public  string       `json:"public,omitempty"`
}

func (*secretListCommand) Run(a *app) error {
	dir, err := a.ownStateDir()
	if err != nil {
		return err
	}
	records, problems := secrets.NewStore(dir).List()
	result := struct {
		versioned
		Secrets []generatedSecret `json:"secrets"`
	}{thisVersion(), []generatedSecret{}}
	var text bytes.Buffer
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, r := range records {
		result.Secrets = append(result.Secrets, generatedSecret{r.Name, r.Kind, r.Created, r.Public})
		fmt.Fprintf(table, "%s\t%s\tgenerated %s\n", style.Printable(r.Name), r.Kind, r.Created.Format(time.RFC3339))
	}
	return errors.Join(problems, table.Flush(), printResult(a, result, func(style.Style) string { return text.String() }))
}

type secretRotateCommand struct {
	Name string `arg:"" help:"The name given to secret.password or secret.ssh_key."`
}

func (c *secretRotateCommand) Run(a *app) error {
	dir, err := a.ownStateDir()
	if err != nil {
		return err
	}
	err = secrets.NewStore(dir).Expire(c.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("no secret %q has been generated in %s; see `tend secret list`", c.Name, dir)
	} else if err == nil {
		fmt.Fprintf(a.stderr, "%s is replaced now if a daemon uses it, or else by the next apply\n", style.Printable(c.Name))
	}
	return err
}
