package cli

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"

	"filippo.io/age"
	"golang.org/x/term"

	"tend/internal/api/control"
	"tend/internal/base/style"
	"tend/internal/cli/show"
	"tend/internal/cluster"
	"tend/internal/host/durable"
	"tend/internal/host/secrets"
	"tend/internal/host/state"
	"tend/internal/model/fleet"
	"tend/internal/model/report"
)

type backupCommand struct {
	File      string   `arg:"" help:"Where to write it, or - for standard output."`
	Recipient []string `short:"r" sep:"none" placeholder:"KEY" help:"An age or SSH public key to encrypt to. Repeats."`
	Encrypt   bool     `help:"Encrypt to the keys in the nearest .age-recipients."`
}

func (c *backupCommand) Run(a *app) error {
	dir, err := a.stateDir()
	if err != nil {
		return err
	}
	write := func(to io.Writer) error { return control.Client{StateDir: dir}.Backup(a.ctx, to) }
	outcome := c.File + " is written; it holds the CA's key, and is not encrypted"
	if c.Encrypt || len(c.Recipient) > 0 {
		recipients, err := secrets.RecipientsFor(c.File, c.Recipient)
		if err != nil {
			return err
		}
		write, outcome = encrypting(write, recipients), c.File+" is written, and encrypted to "+report.Plural(len(recipients), "recipient")
	}
	if c.File == "-" {
		if err := makePrivate(a.stdout); err != nil {
			return err
		}
		a.printed = true
		return write(a.stdout)
	}
	if info, err := os.Lstat(c.File); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; for a pipe, use -", c.File)
	}
	return printDone(a, durable.Stream(c.File, 0o600, write), outcome)
}

func encrypting(write func(io.Writer) error, recipients []age.Recipient) func(io.Writer) error {
	return func(to io.Writer) error {
		sealed, err := age.Encrypt(to, recipients...)
		if err != nil {
			return err
		}
		if err := write(sealed); err != nil {
			return err
		}
		return sealed.Close()
	}
}

// makePrivate refuses a terminal, and mends the mode that a shell has given a file.
func makePrivate(output io.Writer) error {
	file, ok := output.(*os.File)
	if !ok {
		return nil
	}
	if term.IsTerminal(int(file.Fd())) {
		return errors.New("a backup holds the CA's key, and is not written to a terminal; name a file")
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return err
	}
	return file.Chmod(0o600)
}

type snapshotCommand struct{}

func (*snapshotCommand) Run(a *app) error {
	snapshot, err := send(a, control.Snapshot, control.None{})
	if err != nil {
		return err
	}
	return printResult(a, struct {
		versioned
		fleet.Snapshot
	}{thisVersion(), snapshot}, func(style.Style) string { return snapshot.Path + "\n" })
}

type restoreCommand struct {
	File string `arg:"" help:"A backup or a snapshot."`
	identityFlags
	Check     bool   `help:"Only read the backup, and say what it holds."`
	Name      string `placeholder:"NAME" help:"This node's name. It replaces a member of that name. Default: the one it has, or the host's."`
	Listen    string `placeholder:"HOST:PORT" help:"Where to serve. Default: where this node did."`
	Advertise string `placeholder:"HOST:PORT" help:"How other nodes reach --listen, if not at that address."`
	Force     bool   `help:"Go ahead although the cluster has a quorum."`
}

func (c *restoreCommand) Run(a *app) error {
	backup := cluster.BackupFile{Path: c.File, Identities: sync.OnceValues(func() ([]age.Identity, error) {
		keys, err := c.keys(a)
		return keys.Identities, err
	})}
	if !c.Check {
		return c.restore(a, backup)
	}
	contents, err := backup.Check()
	if err != nil {
		return err
	}
	return printResult(a, struct {
		versioned
		fleet.Contents
	}{thisVersion(), contents}, func(style.Style) string { return "the backup is sound: " + show.Backup(contents) })
}

func (c *restoreCommand) restore(a *app, backup cluster.BackupFile) error {
	dir, err := a.stateDir()
	if err != nil {
		return err
	}
	lock, err := state.Reserve(dir)
	if err != nil {
		return fmt.Errorf("a restore needs the daemon stopped: %w", err)
	}
	defer lock.Close()
	config := cluster.Config{StateDir: dir, Name: c.Name, Listen: c.Listen, Advertise: c.Advertise, Log: slog.New(slog.DiscardHandler)}
	restored, err := cluster.Restore(a.ctx, config, backup, c.Force)
	if err != nil {
		return err
	}
	return printResult(a, struct {
		versioned
		cluster.Restored
	}{thisVersion(), restored}, func(style.Style) string {
		text := "restored the backup " + show.Backup(restored.Backup)
		if restored.Aside != "" {
			text += "what this node held is in " + restored.Aside + "; delete it once all is well, since it may hold the CA's key\n"
		}
		return text + fmt.Sprintf("start the daemon: %s is the only voter, at %s\n", restored.Name, restored.Address) +
			"nodes that were removed and tokens that were revoked since the backup are back: remove and revoke them again\n"
	})
}

type recoverCommand struct {
	Yes bool `help:"Go ahead. Without it, the command explains the risk."`
}

func (c *recoverCommand) Run(a *app) error {
	_, err := send(a, control.Recover, c.Yes)
	return printDone(a, err, "this node is the only voter; the other members follow, and voters are chosen from them anew")
}
