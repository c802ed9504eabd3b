package cli

import (
	"fmt"
	"os"
	"strings"

	"filippo.io/age"

	"tend/internal/base/style"
	"tend/internal/host/secrets"
	"tend/internal/host/state"
)

type identityFlags struct {
	Identity []string `short:"i" sep:"none" placeholder:"FILE" help:"File of age keys, or an SSH private key. Repeats. Default: identity.age in the state folder."`
}

// ownStateDir is for the commands that use a state folder's keys and secrets without its lock.
func (a *app) ownStateDir() (string, error) {
	dir, err := a.stateDir()
	if err != nil {
		return "", err
	}
	return dir, state.Vet(dir)
}

func (f *identityFlags) files(a *app) ([]string, error) {
	if len(f.Identity) > 0 {
		return f.Identity, nil
	}
	dir, err := a.ownStateDir()
	return secrets.IdentityFiles(dir, nil), err
}

func (f *identityFlags) keys(a *app) (secrets.Keys, error) {
	files, err := f.files(a)
	if err != nil {
		return secrets.Keys{}, err
	}
	return secrets.LoadKeys(files, os.ReadFile)
}

type recipientFlags struct {
	Recipient []string `short:"r" sep:"none" placeholder:"KEY" help:"An age or SSH public key to encrypt to. Repeats. Default: those in the nearest .age-recipients."`
}

// rewriteFlags are for the commands that open a file and encrypt it again.
type rewriteFlags struct {
	identityFlags
	recipientFlags
	Force bool `help:"Go on even if none of your own keys could open the result."`
}

func (f *rewriteFlags) recipients(file string, keys secrets.Keys) ([]age.Recipient, error) {
	recipients, err := secrets.RecipientsFor(file, f.Recipient)
	if err == nil && !f.Force && !secrets.CanOpen(keys.Identities, recipients) {
		err = fmt.Errorf("you could not open %s again; add the output of `tend secret recipient` to its recipients, or use --force", file)
	}
	return recipients, err
}

type secretKeygenCommand struct{ identityFlags }

func (c *secretKeygenCommand) Run(a *app) error {
	files, err := c.files(a)
	if err != nil {
		return err
	}
	recipient, err := secrets.Keygen(files[0])
	if err != nil {
		return err
	}
	fmt.Fprintf(a.stderr, "stored the private key in %s; back it up\n", files[0])
	return printRecipients(a, []string{recipient})
}

type secretRecipientCommand struct{ identityFlags }

func (c *secretRecipientCommand) Run(a *app) error {
	keys, err := c.keys(a)
	if err != nil {
		return err
	}
	return printRecipients(a, keys.Recipients)
}

func printRecipients(a *app, recipients []string) error {
	result := struct {
		versioned
		Recipients []string `json:"recipients"`
	}{thisVersion(), recipients}
	return printResult(a, result, func(style.Style) string { return strings.Join(recipients, "\n") + "\n" })
}
