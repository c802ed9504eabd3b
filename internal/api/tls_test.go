package api_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tend/internal/api"
	"tend/internal/api/access"
	"tend/internal/api/control"
	"tend/internal/daemon"
	"tend/internal/model/fleet"
)

func (v *voter) greet(trust api.Trust, serverName, token string) error {
	door, err := trust.Door(v.host+":7402", serverName, token)
	v.check(err)
	var client api.Client
	client.Add(door)
	_, err = api.GetSession.Call(v.Context(), &client, api.None{})
	return err
}

// verify checks the certificate as any client does.
func (v *voter) verify(ca, name string) error {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(ca))
	conn, err := tls.Dial("tcp", v.host+":7402", &tls.Config{RootCAs: roots, ServerName: name})
	if err == nil {
		conn.Close()
	}
	return err
}

// selfSigned writes own.pem and own.key, and gives the first.
func (v *voter) selfSigned(name string) string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	v.check(err)
	template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	v.check(err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	v.check(err)
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	v.check(os.WriteFile(filepath.Join(v.root, "own.pem"), text, 0o600))
	v.check(os.WriteFile(filepath.Join(v.root, "own.key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	return string(text)
}

func TestCertificates(t *testing.T) {
	v := newVoter(t)
	const name = "deploy.example.com"
	own := v.selfSigned(name)
	v.start(daemon.Options{APICertificate: filepath.Join(v.root, "own.pem"), APIKey: filepath.Join(v.root, "own.key")}).connect()
	ca, token := must(v, api.GetSession, api.None{}).CA, v.token(access.Viewer)
	v.check(errors.Join(v.verify(ca, v.host), v.verify(own, name), v.greet(api.Trust{Pin: api.Pins(ca)}, "", token)))
	for _, trust := range []api.Trust{{}, {CA: own}, {Pin: api.Pins(own)}, {Pin: "sha256:"}} {
		if err := v.greet(trust, "", token); !errors.Is(err, api.ErrStranger) {
			t.Errorf("with %+v, the cluster's certificate gives %v", trust, err)
		}
	}

	renewed := v.selfSigned(name)
	v.check(v.verify(renewed, name))
	v.check(os.WriteFile(filepath.Join(v.root, "own.key"), nil, 0o600))
	v.check(v.verify(renewed, name))

	_, err := control.Rotate.Send(t.Context(), control.Client{StateDir: v.stateDir}, fleet.RotationTerms{Force: true})
	v.check(err)
	var fresh string
	v.await("the old CA to be dropped", func() bool {
		fresh = must(v, api.GetSession, api.None{}).CA
		return !strings.Contains(fresh, ca)
	})
	v.await("a certificate under the new CA", func() bool { return v.verify(fresh, v.host) == nil })
	if v.verify(ca, v.host) == nil {
		t.Error("the certificate is still under the old CA")
	}
}

func TestAPortInUseIsReportedAndHarmsNothing(t *testing.T) {
	v := newVoter(t)
	squatter, err := net.Listen("tcp", v.host+":7402")
	v.check(err)
	defer squatter.Close()
	v.start(daemon.Options{})
	warned := func() bool {
		status, err := control.Client{StateDir: v.stateDir}.Status(t.Context())
		v.check(err)
		return strings.Contains(strings.Join(status.Cluster.Warnings, "\n"), "address already in use")
	}
	v.await("the warning", warned)
	if run := v.submit("production", motd("one"), true); run.State != "applied" {
		t.Errorf("the run is %s: %s", run.State, run.Reason)
	}
	squatter.Close()
	v.connect().await("the warning to go", func() bool { return !warned() })
}
