package source

import (
	"context"
	"errors"
	"fmt"
	"os"

	"tend/internal/host/secrets"
	"tend/internal/lang/builtin"
	"tend/internal/model/value"
	"tend/resource"
)

// SecretFile is the content of a file, as a secret.
type SecretFile struct{ Place }

func (s SecretFile) String() string { return fmt.Sprintf("secret.file(%q)", s.Path) }

// Bundled is false, so that a program can be checked where its secrets are not.
func (SecretFile) Bundled() bool { return false }

// Load reads the file.
func (s SecretFile) Load(ctx context.Context, host *builtin.Host) builtin.Reading {
	r := File(s).Load(ctx, host)
	r.Value = r.Value.Conceal()
	return r
}

// Encrypted is the plain text of an age file, as a secret.
type Encrypted struct{ SecretFile }

func (e Encrypted) String() string { return fmt.Sprintf("secret.decrypt(%q)", e.Path) }

// Watches adds the keys, so that one which arrives late is used at once.
func (e Encrypted) Watches(host *builtin.Host) []resource.Watch {
	watches := e.Place.Watches(host)
	for _, path := range secrets.IdentityFiles(host.StateDir, host.Identities) {
		watches = append(watches, resource.Watch{Path: absolute(path), Follow: true})
	}
	return watches
}

// Load decrypts the file.
func (e Encrypted) Load(_ context.Context, host *builtin.Host) builtin.Reading {
	return e.read(func(content []byte) (value.Value, error) {
		var plaintext []byte
		keys, err := secrets.LoadKeys(secrets.IdentityFiles(host.StateDir, host.Identities), readFile)
		if err == nil {
			plaintext, err = secrets.Decrypt(content, keys.Identities)
		}
		if err != nil {
			return value.Value{}, fmt.Errorf("cannot decrypt %s: %w", e.Path, err)
		}
		return value.Str(string(plaintext)).Conceal().WithOrigin(&value.Origin{File: e.Path}), nil
	})
}

// Environment is one of tend's environment variables, as a secret.
type Environment struct {
	unwatched
	Name string
}

func (e Environment) String() string { return fmt.Sprintf("secret.env(%q)", e.Name) }

// Load reads the variable.
func (e Environment) Load(context.Context, *builtin.Host) builtin.Reading {
	text, found := os.LookupEnv(e.Name)
	if !found {
		return reading(absent("the environment variable %s is not set", e.Name), nil)
	}
	return reading(value.Str(text).Conceal(), nil)
}

// Generated is a password, or a record of an SSH key's halves, that the node makes once and keeps.
type Generated struct{ secrets.Request }

func (g Generated) String() string { return fmt.Sprintf("secret.%s(%q)", g.Kind, g.Name) }

// Watches follows the stored secret, which `tend secret rotate` changes.
func (g Generated) Watches(host *builtin.Host) []resource.Watch {
	return []resource.Watch{{Path: absolute(secrets.NewStore(host.StateDir).Path(g.Name))}}
}

// Load reads the secret, generating it first if it is due.
func (g Generated) Load(_ context.Context, host *builtin.Host) builtin.Reading {
	if host.StateDir == "" {
		return reading(value.Value{}, errors.New("there is no state folder to keep generated secrets in"))
	}
	store, now := secrets.NewStore(host.StateDir), host.Now()
	fetch := store.Ensure
	if host.ReadOnly {
		fetch = store.Current
	}
	record, err := fetch(g.Request, now)
	if errors.Is(err, secrets.ErrDue) {
		err = value.Unknownf(value.Pending, "%s %v", g, err)
	}
	v := value.Str(record.Secret).Conceal()
	if g.Kind == secrets.SSHKey {
		v = value.Record(value.Field("private", v), value.Field("public", value.Str(record.Public)))
	}
	if err != nil || g.Rotate == 0 {
		return reading(v, err)
	}
	return until(record.Created.Add(g.Rotate).Sub(now), v)
}
