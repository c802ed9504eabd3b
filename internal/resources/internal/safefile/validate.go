package safefile

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"tend/internal/host/command"
	"tend/internal/host/safepath"
	"tend/resource"
)

const (
	placeholder = "{}"
	// candidateVariable carries the path into a script, so that the shell never parses it.
	candidateVariable = "TEND_CANDIDATE"
)

// ValidateCommand checks a spec's validate field, in which {} stands for the path of the candidate.
func ValidateCommand(c resource.Command) error {
	mentions := func(text string) bool { return strings.Contains(text, placeholder) }
	if c.IsZero() || mentions(c.Script) || slices.ContainsFunc(c.Argv, mentions) {
		return nil
	}
	return &resource.FieldError{
		Field: "validate", Message: "must hold {}, which stands for the file to check",
		Hint: `for example "visudo -cf {}"`,
	}
}

// nameForValidators gives the path beside the file, unless another user could make that lead elsewhere.
func (c *candidate) nameForValidators() (string, error) {
	keeper, err := safepath.KeeperOf(c.dir.fd)
	if err != nil || keeper == safepath.Nobody && !c.isSwappable() {
		return c.dir.join(c.temp), err
	}
	return safepath.Pin(c.fd)
}

// isSwappable reports whether the candidate is a user's own in a sticky directory.
func (c *candidate) isSwappable() bool {
	folder, folderErr := c.dir.describe()
	self, selfErr := statAt(c.fd, "")
	return folderErr != nil || selfErr != nil || folder.mode&unix.S_ISVTX != 0 && !safepath.Trusted(self.uid)
}

func (s *step) validate(ctx context.Context, validator resource.Command, candidate string) error {
	run := resource.Command{Script: substitute(validator.Script)}
	for _, word := range validator.Argv {
		run.Argv = append(run.Argv, strings.ReplaceAll(word, placeholder, candidate))
	}
	result, err := command.Run(ctx, command.Spec{Command: run, Env: map[string]string{candidateVariable: candidate}})
	switch {
	case err != nil && s.env.IsSecret("validate"):
		return fmt.Errorf("the validate command for %s did not run to its end", s.Path)
	case err != nil:
		return fmt.Errorf("cannot validate the new content of %s: %w", s.Path, err)
	case result.Code == 0:
		return nil
	case s.Secret || s.env.IsSecret("validate"):
		return fmt.Errorf("validate refused the new content of %s with status %d; its output may quote a secret, and is not shown", s.Path, result.Code)
	}
	return fmt.Errorf("validate refused the new content of %s: %w", s.Path, result.Err())
}

// substitute makes each {} of a script expand to the candidate as one word, within whatever quotes it stands.
func substitute(script string) string {
	const expansion = "${" + candidateVariable + "}"
	var out strings.Builder
	var quote byte
	for i := 0; i < len(script); i++ {
		c := script[i]
		switch {
		case strings.HasPrefix(script[i:], placeholder):
			// Close the open quotes, and reopen them after.
			around := strings.Trim(string(quote), "\x00")
			out.WriteString(around + `"` + expansion + `"` + around)
			i++
			continue
		case c == '\\' && quote != '\'' && i+1 < len(script):
			out.WriteByte(c)
			i++
		case c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		}
		out.WriteByte(script[i])
	}
	return out.String()
}
