package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"tend/internal/base/style"
	"tend/internal/deploy/revision"
	"tend/internal/host/durable"
	"tend/internal/model/deploy"
)

type revisionCommand struct {
	ID   revisionIDCommand   `cmd:"" name:"id" help:"Print the ID of a program's revision."`
	Sign revisionSignCommand `cmd:"" help:"Sign a folder's revision, in the file tend.sig."`
	Pack revisionPackCommand `cmd:"" help:"Write a program's revision as a tar.gz, for the API."`
}

type (
	revisionIDCommand   struct{ modulesFlags }
	revisionSignCommand struct {
		Path string `arg:"" optional:"" default:"." help:"A folder with a main.tend. Default: the current folder."`
		Key  string `required:"" placeholder:"FILE" help:"An SSH private key, or the public key of one in the SSH agent."`
	}
	revisionPackCommand struct {
		modulesFlags
		Output string `short:"o" required:"" placeholder:"FILE" help:"The file to write, or - for standard output."`
		Sign   string `placeholder:"FILE" help:"Sign with this SSH private key, or with the agent's key that this public key names."`
	}
)

func (c *revisionIDCommand) Run(a *app) error {
	r, err := a.pack(c.Path)
	if err != nil {
		return err
	}
	defer r.Close()
	return printRevision(a, r)
}

func (c *revisionSignCommand) Run(a *app) error {
	if info, err := os.Stat(c.Path); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a folder, so it has no place for %s; use --sign of tend deploy or tend revision pack", c.Path, revision.SignatureName)
	}
	r, err := a.pack(c.Path)
	if err != nil {
		return err
	}
	defer r.Close()
	if err := a.sign(r, c.Key); err != nil {
		return err
	}
	if err := durable.Write(filepath.Join(c.Path, revision.SignatureName), r.Signatures(), 0o644); err != nil {
		return err
	}
	return printRevision(a, r)
}

func (c *revisionPackCommand) Run(a *app) error {
	r, err := a.pack(c.Path)
	if err != nil {
		return err
	}
	defer r.Close()
	if err := a.sign(r, c.Sign); err != nil {
		return err
	}
	if c.Output == "-" {
		a.printed = true
		return r.WriteArchive(a.stdout)
	}
	file, err := os.Create(c.Output)
	if err != nil {
		return err
	}
	if err := errors.Join(r.WriteArchive(file), file.Close()); err != nil {
		return err
	}
	return printRevision(a, r)
}

// pack makes a program's revision, and tells what may surprise about it.
func (a *app) pack(path string) (*revision.Revision, error) {
	r, err := revision.Pack(path)
	if err != nil {
		return nil, err
	}
	for _, note := range r.Notes() {
		a.note(style.Printable(note))
	}
	return r, nil
}

// sign does nothing without a key.
func (a *app) sign(r *revision.Revision, keyFile string) error {
	if keyFile == "" {
		return nil
	}
	var ask func() ([]byte, error)
	if fd, isTerminal := a.terminal(); isTerminal {
		ask = func() ([]byte, error) { return a.askUnseen(fd, "Passphrase for "+keyFile+": ") }
	}
	signer, release, err := revision.LoadSigner(keyFile, ask)
	if err != nil {
		return err
	}
	defer release()
	return r.Sign(signer)
}

// printRevision prints the ID alone, as the line that ssh-keygen is to sign.
func printRevision(a *app, r *revision.Revision) error {
	result := struct {
		versioned
		ID       deploy.RevisionID `json:"id"`
		Files    int               `json:"files"`
		Size     int64             `json:"size"`
		SignedBy []string          `json:"signed_by,omitempty"`
	}{thisVersion(), r.ID(), r.Files(), r.Size(), r.SignedBy()}
	return printResult(a, result, func(style.Style) string { return string(r.ID()) + "\n" })
}
