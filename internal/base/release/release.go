// Package release tells which release of tend this is.
package release

import (
	"cmp"
	"runtime/debug"
	"slices"
	"strings"
)

// stamped is set by the linker, to the version of the packages.
var stamped string

// Version is such as 1.2.0, in the same spelling however the binary was built, or "devel".
func Version() string {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(stamped, versionIn(info), "devel")
}

// versionIn gives what Go took from the checkout's tags. A program that embeds tend has a version of its own, which is not it.
func versionIn(info *debug.BuildInfo) string {
	if info == nil {
		return ""
	}
	for _, module := range slices.Concat([]*debug.Module{&info.Main}, info.Deps) {
		if version, isKnown := strings.CutPrefix(module.Version, "v"); module.Path == "tend" && module.Replace == nil && isKnown {
			return version
		}
	}
	return ""
}
