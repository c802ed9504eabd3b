package pkg

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	aptSources = "/etc/apt/sources.list.d"
	dnfSources = "/etc/yum.repos.d"
	banner     = "# Managed by tend.\n"
)

type setting struct{ key, value string }

// render spells the settings that have a value, and then the options, which replace those of their name.
func render(settings []setting, options map[string]string, separator string) string {
	for _, key := range slices.Sorted(maps.Keys(options)) {
		settings = slices.DeleteFunc(settings, func(s setting) bool { return strings.EqualFold(s.key, key) })
		settings = append(settings, setting{key, options[key]})
	}
	var text strings.Builder
	for _, s := range settings {
		if s.value != "" {
			text.WriteString(s.key + separator + s.value + "\n")
		}
	}
	return text.String()
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func (*apt) repoPaths(name string) repoPaths {
	return repoPaths{source: aptSources + "/" + name + ".sources", key: "/etc/apt/keyrings/" + name + ".asc"}
}

func (*apt) describe(r *repo, keyPath string) (string, error) {
	if len(r.Suites) == 0 || len(r.URLs) == 0 {
		return "", errors.New("an apt repository needs url and suites")
	}
	return banner + render([]setting{
		{"X-Repolib-Name", r.Description},
		{"Types", "deb"},
		{"URIs", strings.Join(r.URLs, " ")},
		{"Suites", strings.Join(r.Suites, " ")},
		{"Components", cmp.Or(strings.Join(r.Components, " "), choose(r.isFlat(), "", "main"))},
		{"Architectures", strings.Join(r.Architectures, " ")},
		{"Signed-By", choose(r.hasKey(), keyPath, "")},
		{"Trusted", choose(r.Trusted, "yes", "")},
		{"Enabled", choose(r.Enabled, "", "no")},
	}, r.Options, ": "), nil
}

// vetRepo has apt read all sources together. Two that name one repository with different keys would stop it altogether.
func (a *apt) vetRepo(ctx context.Context, name, text, folder string) error {
	own := filepath.Base(a.repoPaths(name).source)
	others, _ := os.ReadDir(aptSources) // no folder is no others
	errs := []error{os.WriteFile(filepath.Join(folder, own), []byte(text), 0o600)}
	for _, other := range others {
		if other.Name() != own {
			errs = append(errs, os.Symlink(filepath.Join(aptSources, other.Name()), filepath.Join(folder, other.Name())))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if _, err := run(ctx, "apt-get", "indextargets", "--no-release-info", "-o", "Dir::Etc::SourceParts="+folder); err != nil {
		return errors.New(strings.ReplaceAll(err.Error(), folder, aptSources))
	}
	return nil
}

func (*apt) refreshRepo(ctx context.Context, source string) error {
	return aptUpdate(ctx, "--no-list-cleanup", "-o", "Dir::Etc::SourceList=/dev/null", "-o", "Dir::Etc::SourceParts="+filepath.Dir(source))
}

func (*dnf) repoPaths(name string) repoPaths {
	return repoPaths{source: dnfSources + "/" + name + ".repo", key: "/etc/pki/rpm-gpg/" + name + ".asc"}
}

func (*dnf) describe(r *repo, keyPath string) (string, error) {
	return banner + "[" + r.Name + "]\n" + render([]setting{
		{"name", cmp.Or(r.Description, r.Name)},
		{"baseurl", strings.Join(r.URLs, " ")},
		{"enabled", choose(r.Enabled, "1", "0")},
		{"gpgcheck", choose(r.Trusted, "0", "1")},
		{"gpgkey", choose(r.hasKey(), "file://"+keyPath, "")},
	}, r.Options, "="), nil
}

// vetRepo accepts all, as dnf takes each repository on its own.
func (*dnf) vetRepo(context.Context, string, string, string) error { return nil }

func (d *dnf) refreshRepo(ctx context.Context, source string) error {
	return d.makeCache(ctx, "--setopt=reposdir="+filepath.Dir(source), "--setopt=*.skip_if_unavailable=false")
}
