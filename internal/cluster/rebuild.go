package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"filippo.io/age"

	"tend/internal/cluster/archive"
	"tend/internal/cluster/pki"
	"tend/internal/cluster/registry"
	"tend/internal/cluster/store"
	"tend/internal/cluster/voter"
	"tend/internal/host/durable"
	"tend/internal/model/fleet"
)

// epochSpan is more revisions than an epoch is likely to have had since a node last saw it.
const epochSpan = 1 << 32

// nextEpoch counts microseconds, which pass faster than revisions do, so it also passes epochs that nothing here has heard of.
// With a clock that is behind it goes by what is known.
func nextEpoch(now time.Time, backup archive.Header, known store.Epoch) store.Epoch {
	floor := max(backup.Epoch.Base+backup.Revision, backup.Taken.UnixMicro(), known.Base)
	if now.UnixMicro() > floor {
		return store.Epoch{Base: now.UnixMicro()}
	}
	return store.Epoch{Base: floor + epochSpan}
}

// BackupFile is a backup or a snapshot to read.
type BackupFile struct {
	Path string
	// Identities is called only if the file is encrypted.
	Identities func() ([]age.Identity, error)
}

func (b BackupFile) read(use func(*archive.Reader) error) error {
	if info, err := os.Stat(b.Path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", b.Path)
	}
	file, err := os.Open(b.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader, err := archive.Open(file, b.Identities)
	if err == nil {
		err = use(reader)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", b.Path, err)
	}
	return nil
}

func (b BackupFile) survey() (survey *registry.Survey, err error) {
	err = b.read(func(reader *archive.Reader) (err error) {
		survey, err = registry.SurveyOf(reader)
		return err
	})
	return survey, err
}

// Check reads the whole backup, and says what it holds.
func (b BackupFile) Check() (fleet.Contents, error) {
	survey, err := b.survey()
	if err != nil {
		return fleet.Contents{}, err
	}
	return survey.Contents(), nil
}

// refounder gives the dossier of the only voter of a new epoch. It takes its key and its place from before.
func refounder(config Config, survey *registry.Survey, before dossier) (d dossier, err error) {
	application, err := config.application(before)
	if err == nil {
		err = survey.ReplaceExpiredCA(time.Now())
	}
	if err != nil {
		return d, err
	}
	d = dossier{Key: before.Key, place: before.place, Seen: before.Seen, Node: survey.Record(config.Name), Charter: survey.Charter}
	d.Epoch = nextEpoch(time.Now(), survey.Header, before.Latest)
	d.Latest = d.Epoch
	d.Charter.Directory = store.Directory{Peers: []store.Peer{{Name: config.Name, Address: d.Address, Role: fleet.Voter}}}
	d.Node = store.Node{
		Name: config.Name, Serial: d.Node.Serial, Role: fleet.Voter, Labels: d.Node.Labels, Token: d.Node.Token, Address: d.Address,
		Key: pki.Fingerprint(application.Key), RaftID: voter.FounderID(config.Name, d.Address, d.papers(), d.Epoch),
	}
	d.Certificate, err = survey.Authority.Issue(config.Name, application.Key, d.Node.RaftID, time.Now())
	return d, err
}

// scratch is where a store is built.
func (h home) scratch() string { return h.path(durable.TempName("store")) }

// rebuild makes the store of a refounder in the scratch folder.
func rebuild(ctx context.Context, config Config, backup BackupFile, survey *registry.Survey, d dossier) error {
	var credentials pki.Credentials
	setup := d.voterConfig(config, &credentials)
	setup.Dir = homeIn(config.StateDir).scratch()
	if err := errors.Join(credentials.Set(d.papers()), os.RemoveAll(setup.Dir)); err != nil {
		return err
	}
	return backup.read(func(reader *archive.Reader) error {
		if reader.Header != survey.Header {
			return errors.New("it has been replaced while it was read")
		}
		if err := voter.Build(ctx, setup, survey.Refound(reader.Entries(), d.Epoch, d.Charter, d.Node)); err != nil {
			return fmt.Errorf("cannot build a store from it: %w", err)
		}
		return nil
	})
}

// install moves the store in the scratch folder to its place. Nothing uses it until the dossier is saved.
func (h home) install(d dossier) error {
	dir := h.storeDir(d.Node.RaftID)
	if err := durable.MakeFolder(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := errors.Join(os.Rename(h.scratch(), dir), durable.SyncFolder(filepath.Dir(dir))); err != nil {
		return err
	}
	return h.save(d)
}
