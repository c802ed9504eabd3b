package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"filippo.io/age"

	"tend/internal/host/secrets"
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
