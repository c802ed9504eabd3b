//go:build system

package signintest

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-ldap/ldap/v3"

	"tend/internal/api/signin"
)

// Where a Directory keeps things.
const (
	People  = "ou=people," + suffix
	Groups  = "ou=groups," + suffix
	Service = "cn=tend," + suffix
	suffix  = "dc=example,dc=com"
)

// Password gives that of a user, or of the service account tend.
func Password(user string) string { return "pw of " + user }

// Group gives a group's DN.
func Group(name string) string { return "cn=" + name + "," + Groups }

// Directory is a real slapd, which takes no password in the clear and shows entries only to the service account. It has:
//
//	alice          in ops
//	bob            in oncall, which is in sre, which is in ops and in oncall
//	carol          in the POSIX group unix
//	dave           in no group
//	o(dd)*, twin   in ops; two entries have the uid twin
type Directory struct {
	// URL needs StartTLS, and SecureURL does not.
	URL, SecureURL string
	// CA and PasswordFile are files.
	CA, PasswordFile string
}

// Flags are those with which tend run uses the directory, and makes ops admins.
func (d Directory) Flags() []string {
	return []string{
		"--ldap-url", d.URL, "--ldap-ca", d.CA, "--ldap-bind-dn", Service, "--ldap-password-file", d.PasswordFile,
		"--ldap-user-base", People, "--ldap-group", Group("ops") + "=admin",
	}
}

const configuration = `
include {root}/etc/ldap/schema/core.schema
include {root}/etc/ldap/schema/cosine.schema
include {root}/etc/ldap/schema/nis.schema
modulepath {root}/usr/lib/ldap
moduleload back_mdb
moduleload memberof
TLSCertificateFile {pem}
TLSCertificateKeyFile {pem}
security tls=1
# As Active Directory does, it takes a name with no password for an anonymous bind.
allow bind_anon_dn

database mdb
directory {data}
dbnosync
suffix "` + suffix + `"
rootdn "cn=root,` + suffix + `"
rootpw root
overlay memberof
access to attrs=userPassword by anonymous auth
access to * by dn.exact="` + Service + `" read
`

// StartDirectory runs one until the test ends. slapd must be on PATH.
func StartDirectory(t testing.TB) Directory {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	slapd, err := exec.LookPath("slapd")
	check(err)
	host := fmt.Sprintf("127.%d.%d.%d", 1+rand.N(254), rand.N(256), 1+rand.N(253))
	certificate := &signin.Certificate{Path: filepath.Join(t.TempDir(), "slapd.pem"), Hosts: []string{host}}
	pair, err := certificate.Get()
	check(err)
	ports := make([]net.Listener, 2)
	for i := range ports {
		ports[i], err = net.Listen("tcp", host+":0")
		check(err)
	}
	d := Directory{
		URL: "ldap://" + ports[0].Addr().String(), SecureURL: "ldaps://" + ports[1].Addr().String(),
		CA: write(t, "ca.pem", signin.CAOf(pair)), PasswordFile: write(t, "password", Password("tend")+"\n"),
	}
	ports[0].Close()
	ports[1].Close()

	// Its package may be unpacked anywhere.
	root := filepath.Join(slapd, "../../..")
	libraries, _ := filepath.Glob(filepath.Join(root, "usr/lib/*-linux-gnu*"))
	places := strings.NewReplacer("{root}", root, "{pem}", certificate.Path, "{data}", t.TempDir())
	output, err := os.Create(filepath.Join(t.TempDir(), "log"))
	check(err)
	defer output.Close()
	server := exec.Command(slapd, "-d", "none", "-f", write(t, "slapd.conf", places.Replace(configuration)), "-h", d.URL+" "+d.SecureURL)
	server.Stderr, server.SysProcAttr = output, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	server.Env = []string{"LD_LIBRARY_PATH=" + strings.Join(libraries, ":")}
	check(server.Start())
	ended := make(chan struct{})
	go func() {
		_ = server.Wait()
		close(ended)
	}()
	t.Cleanup(func() {
		_ = server.Process.Kill()
		<-ended
	})

	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AppendCertsFromPEM([]byte(signin.CAOf(pair)))
	for patience := time.After(time.Minute); ; {
		conn, err := ldap.DialURL(d.SecureURL, ldap.DialWithTLSConfig(trust))
		if err == nil {
			defer conn.Close()
			check(populate(conn))
			return d
		}
		select {
		case <-time.After(10 * time.Millisecond):
			continue
		case <-ended:
		case <-patience:
		}
		said, _ := os.ReadFile(output.Name())
		t.Fatalf("slapd does not answer: %v\n%s", err, said)
	}
}

// populate goes through the server, so that it keeps memberOf.
func populate(conn *ldap.Conn) error {
	err := conn.Bind("cn=root,"+suffix, "root")
	add := func(dn string, attributes ...string) {
		values, request := map[string][]string{}, ldap.NewAddRequest(dn, nil)
		for _, attribute := range attributes {
			name, value, _ := strings.Cut(attribute, ": ")
			values[name] = append(values[name], value)
		}
		for name := range values {
			request.Attribute(name, values[name])
		}
		if err == nil {
			err = conn.Add(request)
		}
	}
	user := func(cn, uid string) string {
		dn := "cn=" + ldap.EscapeDN(cn) + "," + People
		add(dn, "objectClass: person", "objectClass: uidObject", "sn: Example", "uid: "+uid, "userPassword: "+Password(uid))
		return "member: " + dn
	}
	const group = "objectClass: groupOfNames"
	add(suffix, "objectClass: domain")
	add(People, "objectClass: organizationalUnit")
	add(Groups, "objectClass: organizationalUnit")
	add(Service, "objectClass: person", "sn: tend", "userPassword: "+Password("tend"))
	user("carol", "carol")
	user("dave", "dave")
	add(Group("unix"), "objectClass: posixGroup", "gidNumber: 500", "memberUid: carol")
	add(Group("oncall"), group, user("bob", "bob"))
	add(Group("sre"), group, "member: "+Group("oncall"))
	add(Group("ops"), group, "member: "+Group("sre"), user("alice", "alice"), user("Odd, (very)*", "o(dd)*"), user("twin 1", "twin"), user("twin 2", "twin"))
	if err != nil {
		return err
	}
	circle := ldap.NewModifyRequest(Group("oncall"), nil)
	circle.Add("member", []string{Group("sre")})
	return conn.Modify(circle)
}
