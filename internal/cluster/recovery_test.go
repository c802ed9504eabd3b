package cluster

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"tend/internal/cluster/archive"
	"tend/internal/cluster/pki"
	"tend/internal/cluster/store"
	"tend/internal/host/durable"
	"tend/internal/model/fleet"
)

func (p *peer) backup() BackupFile {
	p.Helper()
	p.await("the store", func() bool { return p.member.server.Load() != nil })
	path := filepath.Join(p.TempDir(), "backup")
	p.check(durable.Stream(path, 0o600, func(to io.Writer) error { return p.Admin().Backup(p.ctx, to) }))
	return BackupFile{Path: path}
}

func (l *lab) restore(backup BackupFile) *peer {
	l.Helper()
	config := l.config("restored")
	_, err := Restore(l.ctx, config, backup, false)
	l.check(err)
	return l.start(config)
}

func TestEpochsOnlyRise(t *testing.T) {
	now := time.Now()
	backup := archive.Header{Taken: now.Add(-time.Hour), Epoch: store.Epoch{Base: 5}, Revision: 100}
	first := nextEpoch(now, backup, store.Epoch{})
	if again := nextEpoch(now.Add(time.Second), backup, store.Epoch{}); again.Base < first.Base+1e6 {
		t.Errorf("%v follows %v", again, first)
	}
	if behind := nextEpoch(time.Unix(0, 0), backup, first); behind.Base < first.Base+1e9 {
		t.Errorf("with a clock that is behind, %v follows %v", behind, first)
	}
	backup.Epoch.Base = 2 * first.Base
	if next := nextEpoch(now, backup, first); next.Base <= backup.Epoch.Base+backup.Revision {
		t.Errorf("%v follows %+v", next, backup)
	}
}

func TestRestoreKeepsEveryKeyAndGrace(t *testing.T) {
	l := newLab(t)
	a := l.found()
	lease, _, err := a.member.conn.Grant(l.ctx, 4321)
	l.check(err)
	client, want := a.clientOf(a), map[string][]byte{"large": bytes.Repeat([]byte{0xff}, store.MostRequestBytes-1024)}
	for i := range 100 {
		want[fmt.Sprint("key", i)] = bytes.Repeat([]byte("x"), 1+50*i)
	}
	const prefix = store.PrivatePrefix + "later/"
	for name, value := range want {
		_, err := client.Put(l.ctx, prefix+name, string(value), clientv3.WithLease(lease))
		l.check(err)
	}
	backup := a.backup()
	a.stop()

	restored := l.restore(backup)
	client = restored.clientOf(restored)
	keys, _, err := store.List(l.ctx, client, prefix)
	l.check(err)
	for _, key := range keys {
		if !bytes.Equal(key.Value, want[strings.TrimPrefix(string(key.Key), prefix)]) || key.Lease != int64(lease) {
			t.Errorf("%s has changed", key.Key)
		}
	}
	life, err := client.TimeToLive(l.ctx, lease)
	if l.check(err); len(keys) != len(want) || life.GrantedTTL != 4321 {
		t.Errorf("%d keys last %d seconds", len(keys), life.GrantedTTL)
	}
}

func TestAFailedSnapshotIsReported(t *testing.T) {
	l := newLab(t)
	a := l.found()
	l.await("the first snapshot", func() bool { return a.Footing().Snapshot != nil })
	folder := string(a.member.home.shelf())
	l.check(os.Rename(folder, folder+".away"))
	l.check(os.WriteFile(folder, nil, 0o600))
	warns := func() bool { return strings.Contains(fmt.Sprint(a.Footing().Warnings), "cannot take a snapshot") }
	if _, err := a.Admin().Snapshot(l.ctx, "test"); err == nil || !warns() {
		t.Errorf("got %v, and %q", err, a.Footing().Warnings)
	}
	l.check(os.Remove(folder))
	if _, err := a.Admin().Snapshot(l.ctx, "test"); err != nil || warns() {
		t.Errorf("got %v, and %q", err, a.Footing().Warnings)
	}
}

// accepts reports whether a port finishes a handshake with a certificate.
func accepts(address, protocol string, papers pki.Papers) bool {
	var credentials pki.Credentials
	if credentials.Set(papers) != nil {
		return false
	}
	config := credentials.Client()
	config.NextProtos = []string{protocol}
	conn, err := tls.Dial("tcp", address, config)
	if err != nil {
		return false
	}
	defer conn.Close()
	// In TLS 1.3 a refusal comes after the client's part of the handshake.
	_, _ = io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n")
	count, _ := conn.Read(make([]byte, 1))
	return count > 0
}

func TestAnOldCAIsReplacedAndThenRefused(t *testing.T) {
	l := newLab(t)
	config := l.config("a")
	old, err := pki.NewAuthority(time.Now().Add(-9 * pki.Lifetime))
	l.check(err)
	d, err := foundWith(l.ctx, config, place{config.Listen, config.Listen}, old)
	l.check(err)
	a := l.start(config)
	l.await("a rotation and its snapshot", func() bool { return a.Footing().Snapshot != nil && a.Footing().Snapshot.Reason == "rotation" })

	papers := a.dossier().papers()
	if len(papers.Trust) != 1 || papers.Trust[0] == old.Certificate {
		t.Fatalf("it trusts %q", papers.Trust)
	}
	former := papers
	former.Certificate = d.Certificate
	for address, protocol := range map[string]string{config.Listen: "h2", store.RaftAddress(config.Listen): "http/1.1"} {
		l.await("the new certificate to be accepted", func() bool { return accepts(address, protocol, papers) })
		if accepts(address, protocol, former) {
			t.Errorf("%s accepts a certificate of the old CA", address)
		}
	}
}

func TestAForcedRotationDoesNotWaitForThoseThatAreOff(t *testing.T) {
	l := newLab(t)
	a := l.found()
	a.admit("b", fleet.Terms{NoVote: true}).stop()
	before := a.dossier().Charter.Trust[0]
	l.check(a.Admin().Rotate(l.ctx, fleet.RotationTerms{Patience: fleet.Never}))
	l.await("the rotation to wait for b", func() bool {
		progress, err := a.Admin().Rotation(l.ctx)
		return err == nil && len(progress.Waiting) == 0 && fmt.Sprint(progress.Absent) == "[b]"
	})
	l.check(a.Admin().Rotate(l.ctx, fleet.RotationTerms{Force: true}))
	l.await("the rotation's end", func() bool {
		charter := a.dossier().Charter
		return charter.Rotation.Phase == "" && charter.Trust[0] != before
	})
}

func TestAVoterCountsItselfOnlyWhileItServes(t *testing.T) {
	a := newLab(t).found()
	a.await("its own count", func() bool { return a.Footing().VotersAlive == 1 })
	a.member.stopVoter()
	a.member.voting.Wait()
	if alive := a.Footing().VotersAlive; alive != 0 {
		t.Errorf("%d voters are alive", alive)
	}
}
