package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sys/unix"

	"tend/internal/host/safepath"
	"tend/internal/resources/internal/ownership"
	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

const defaultRetries = 3

type download struct {
	Path     string `tend:"path,name,path" doc:"Where the file is kept."`
	State    string `tend:"state" enum:"present,absent" doc:"Whether the file exists."`
	URL      string `tend:"url" doc:"The http or https URL to fetch. A user and password in it are sent as basic authentication."`
	Checksum string `tend:"checksum" doc:"The file's SHA-256 or SHA-512 digest in hex, with or without \"sha256:\" or \"sha512:\" before it."`
	Mode     string `tend:"mode" doc:"Permissions, as for a file. Unset, a new file gets 0644, and an existing one keeps its own."`
	ownership.Fields
	Headers map[string]string `tend:"headers" doc:"Headers for the request. They are not sent on when a redirect leads to another server."`
	Proxy   *string           `tend:"proxy" doc:"The URL of an http, https or socks5 proxy, or \"\" for none. Unset, tend's own https_proxy, http_proxy and no_proxy variables decide."`
	CAFile  string            `tend:"ca_file,source" doc:"A PEM file of certificate authorities to trust in place of the host's."`
	Retries int               `tend:"retries" doc:"How often to try again, within one run, after a network failure or an answer of 408, 429 or 5xx."`

	checksums
}

// downloadMemo is what was last fetched without a checksum.
type downloadMemo struct {
	Version int `json:"version"`
	// URL is a digest, as the URL may hold credentials.
	URL    string `json:"url_sha256"`
	Digest string `json:"digest"`
}

func (d *download) Validate() error {
	faults := []error{ownership.ValidateMode(d.Mode), d.Faults()}
	if d.Path == "/" {
		faults = append(faults, resource.Invalid("", "/ is a directory, and cannot be downloaded to"))
	}
	if (d.State == present || d.URL != "") && !isURL(d.URL, "http", "https") {
		faults = append(faults, resource.Invalid("url", "must be set to an http or https URL"))
	}
	if d.Proxy != nil && *d.Proxy != "" && !isURL(*d.Proxy, "http", "https", "socks5", "socks5h") {
		faults = append(faults, resource.Invalid("proxy", `must be an http, https or socks5 URL, or "" for none`))
	}
	if d.Checksum != "" && d.declaredDigest() == "" {
		faults = append(faults, resource.Invalid("checksum", `must be "sha256:" and 64 hex digits, or "sha512:" and 128`))
	}
	if d.Retries < 0 {
		faults = append(faults, resource.Invalid("retries", "cannot be negative"))
	}
	for name, text := range d.Headers {
		if !isHeaderName(name) || strings.ContainsFunc(text, unicode.IsControl) {
			faults = append(faults, resource.Invalid("headers", "each must have a name of one word, and a value with no line end or other control character"))
			break
		}
	}
	return errors.Join(faults...)
}

func isURL(address string, schemes ...string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Hostname() != "" && slices.Contains(schemes, parsed.Scheme)
}

func isHeaderName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) })
}

// declaredDigest gives the checksum as bare, lowercase hex, or nothing if it is unset or malformed.
func (d *download) declaredDigest() string {
	for prefix, length := range map[string]int{"sha256:": sha256Length, "sha512:": sha512Length} {
		if digits := strings.TrimPrefix(strings.ToLower(d.Checksum), prefix); len(digits) == length && isHex(digits) {
			return digits
		}
	}
	return ""
}

func (d *download) Relations() resource.Relations {
	r := resource.Relations{
		Owns:   []resource.Claim{resource.Path(d.Path), resource.Content(d.Path)},
		Needs:  append(d.Needs(), resource.Path(path.Dir(d.Path))),
		Absent: d.State == absent,
	}
	if d.CAFile != "" {
		r.Needs = append(r.Needs, resource.Path(d.CAFile))
	}
	return r
}

func (d *download) Watches() []resource.Watch { return []resource.Watch{{Path: d.Path}} }

func (*download) Scheduling() resource.Scheduling {
	return resource.Scheduling{Slow: true, Timeout: time.Hour}
}

func (d *download) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	entry := &safefile.Entry{Path: d.Path, Type: safefile.Absent}
	if d.State == absent {
		plan, err := entry.Plan(ctx, env)
		return safefile.Alone(plan), err
	}
	entry.Type = safefile.File
	want := d.wantedDigest(env)
	have, err := d.presentDigest(ctx, env, len(want))
	if err != nil {
		return resource.Plan{}, err
	}
	if want != "" && have == want {
		// A setuid bit goes only on what was just fetched. Another user may have swapped the file since its digest was taken.
		plan, err := d.Plan(ctx, env, entry, d.Mode, entry.Plan)
		if err != nil || len(plan.Changes) == 0 || safefile.Widest(d.Mode, safefile.File, false).Mode&(unix.S_ISUID|unix.S_ISGID) == 0 {
			return safefile.Alone(plan), err
		}
	}
	var fetched string
	change := resource.Change{Field: "content", From: short(have), To: "from " + describeURL(env, d.URL)}
	entry.Content = safefile.Stream(change, func(ctx context.Context, file io.Writer) (err error) {
		fetched, err = d.fetch(ctx, env, file)
		return err
	})
	plan, err := d.Plan(ctx, env, entry, d.Mode, entry.Plan)
	return resource.Plan{Changes: plan.Changes, Apply: func(ctx context.Context) error {
		// Each attempt has a new temporary file.
		if err := retry(ctx, env, d.Retries, func() error { return entry.Enforce(ctx, env) }); err != nil {
			if fetched == "" {
				return resource.Untouched(err)
			}
			return err
		}
		return env.Remember(downloadMemo{Version: formatVersion, URL: digestOfText(d.URL), Digest: fetched})
	}}, err
}

// wantedDigest gives nothing if only a fetch can tell.
func (d *download) wantedDigest(env *resource.Env) string {
	var memo downloadMemo
	if d.Checksum == "" && env.Recall(&memo) == nil && memo.Version == formatVersion && memo.URL == digestOfText(d.URL) {
		return memo.Digest
	}
	return d.declaredDigest()
}

// presentDigest gives nothing if there is no file that can be read. The plan then says what is in the way.
func (d *download) presentDigest(ctx context.Context, env *resource.Env, length int) (string, error) {
	folder, err := safefile.OpenRoot(path.Dir(d.Path))
	if err != nil {
		return "", ctx.Err()
	}
	defer folder.Close()
	name := path.Base(d.Path)
	found, err := folder.Lstat(name)
	if err != nil || !found.Mode().IsRegular() {
		return "", ctx.Err()
	}
	sum, err := d.digester(env).digest(ctx, found, max(length, sha256Length), func() (io.ReadCloser, error) { return folder.Open(name) })
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, safepath.ErrPlanted) {
		return "", fmt.Errorf("cannot read %s: %w", d.Path, err)
	}
	return sum, nil
}

func (d *download) Capture(ctx context.Context, env *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	entry := &safefile.Entry{Path: d.Path, Type: safefile.File, Content: safefile.Text(""), Secret: len(env.Secrets) > 0}
	if d.State == absent {
		entry.Type, entry.Content = safefile.Absent, safefile.Content{}
	}
	return safefile.Capture(env, earlier, func(s *safefile.Snapshot) error { return s.Entry(ctx, entry) })
}

func (d *download) Undo(ctx context.Context, env *resource.Env, prior resource.Prior) (resource.Plan, error) {
	return safefile.Restore(ctx, env, d.Path, prior)
}
