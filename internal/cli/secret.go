package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"text/tabwriter"
	"time"

	"filippo.io/age"

	"tend/internal/base/style"
	"tend/internal/host/secrets"
	"tend/internal/host/state"
	"tend/internal/model/report"
)

type secretCommand struct {
	Keygen    secretKeygenCommand    `cmd:"" help:"Store a new private key, and print its public half."`
	Recipient secretRecipientCommand `cmd:"" help:"Print the public key."`
	Encrypt   secretEncryptCommand   `cmd:"" help:"Encrypt standard input into a file."`
	Decrypt   secretDecryptCommand   `cmd:"" help:"Print the plain text of a file."`
	Edit      secretEditCommand      `cmd:"" help:"Edit or make an encrypted file, in your editor."`
	Rekey     secretRekeyCommand     `cmd:"" help:"Encrypt files again, to the present recipients."`
	List      secretListCommand      `cmd:"" help:"List the node's generated secrets, without their values."`
	Rotate    secretRotateCommand    `cmd:"" help:"Have a generated secret replaced."`
}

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

type secretEncryptCommand struct {
	File string `arg:"" help:"The encrypted file to make."`
	recipientFlags
	Force bool `help:"Replace the file if it exists."`
}

func (c *secretEncryptCommand) Run(a *app) error {
	if _, err := os.Lstat(c.File); err == nil && !c.Force {
		return fmt.Errorf("%s exists, and this would replace it with standard input; use `tend secret edit`, or --force", c.File)
	}
	recipients, err := secrets.RecipientsFor(c.File, c.Recipient)
	if err != nil {
		return err
	}
	plaintext, err := readPiped(a)
	if err != nil {
		return err
	}
	if len(plaintext) == 0 {
		return errors.New("standard input is empty, so nothing was encrypted")
	}
	return secrets.EncryptFile(c.File, plaintext, recipients)
}

// readPiped refuses a terminal, which would show the secret as it is typed.
func readPiped(a *app) ([]byte, error) {
	if _, isTerminal := a.terminal(); isTerminal {
		return nil, errors.New("pipe the secret in, or type it with `tend secret edit`")
	}
	plaintext, err := io.ReadAll(a.stdin)
	// An interrupt also ends the writer, whose output then only seems complete.
	return plaintext, cmp.Or(err, a.ctx.Err())
}

type secretDecryptCommand struct {
	File string `arg:"" help:"An age file."`
	identityFlags
}

func (c *secretDecryptCommand) Run(a *app) error {
	keys, err := c.keys(a)
	if err != nil {
		return err
	}
	plaintext, err := secrets.DecryptFile(c.File, keys.Identities)
	if err == nil {
		shelter(a.stdout)
		_, err = a.stdout.Write(plaintext)
	}
	return err
}

type secretEditCommand struct {
	File string `arg:"" help:"An age file, which need not exist."`
	rewriteFlags
}

func (c *secretEditCommand) Run(a *app) error {
	keys, err := c.keys(a)
	if err != nil {
		return err
	}
	recipients, err := c.recipients(c.File, keys)
	if err != nil {
		return err
	}
	changed, err := secrets.Edit(c.File, keys.Identities, recipients, func(draft string) error { return runEditor(a, draft) })
	if err == nil && !changed {
		fmt.Fprintf(a.stderr, "%s is unchanged\n", c.File)
	}
	return err
}

// runEditor goes through the shell, as git does, so that the setting can hold arguments.
func runEditor(a *app, path string) error {
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	process := exec.Command("/bin/sh", "-c", "exec "+editor+` "$@"`, "editor", path)
	process.Stdin, process.Stdout, process.Stderr = a.stdin, a.stdout, a.stderr
	if err := process.Run(); err != nil {
		return fmt.Errorf("the editor %q failed: %w", editor, err)
	}
	return nil
}

type secretRekeyCommand struct {
	Files []string `arg:"" sep:"none" help:"Age files."`
	rewriteFlags
}

// Run opens every file before it changes any.
func (c *secretRekeyCommand) Run(a *app) error {
	keys, err := c.keys(a)
	if err != nil {
		return err
	}
	plaintexts, recipients := make([][]byte, len(c.Files)), make([][]age.Recipient, len(c.Files))
	for i, file := range c.Files {
		if plaintexts[i], err = secrets.DecryptFile(file, keys.Identities); err != nil {
			return err
		}
		if recipients[i], err = c.recipients(file, keys); err != nil {
			return err
		}
	}
	for i, file := range c.Files {
		if err := secrets.EncryptFile(file, plaintexts[i], recipients[i]); err != nil {
			return err
		}
		fmt.Fprintf(a.stderr, "%s is encrypted to %s\n", file, report.Plural(len(recipients[i]), "recipient"))
	}
	return nil
}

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
