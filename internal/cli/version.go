package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"tend/internal/base/style"
	"tend/internal/model/report"
)

// release is set by the linker, to the version of the packages.
var release string

func ownVersion() string {
	// Go takes the module's version from the tags and commits of the checkout.
	if info, ok := debug.ReadBuildInfo(); ok && release == "" && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return cmp.Or(release, "devel")
}

type versionCommand struct{}

func (*versionCommand) Run(a *app) error {
	result := struct {
		Version  int    `json:"version"`
		Tend     string `json:"tend"`
		Go       string `json:"go"`
		Platform string `json:"platform"`
	}{report.Version, ownVersion(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	return printResult(a, result, func(style.Style) string {
		return fmt.Sprintf("tend %s (%s, %s)\n", result.Tend, result.Go, result.Platform)
	})
}
