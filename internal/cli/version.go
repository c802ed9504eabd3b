package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"tend/internal/report"
	"tend/internal/style"
)

type versionCommand struct{}

func (*versionCommand) Run(a *app) error {
	result := struct {
		Version  int    `json:"version"`
		Tend     string `json:"tend"`
		Go       string `json:"go"`
		Platform string `json:"platform"`
	}{report.Version, "devel", runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	// Go takes the module's version from the tags and commits of the checkout.
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		result.Tend = info.Main.Version
	}
	return printResult(a, result, func(style.Style) string {
		return fmt.Sprintf("tend %s (%s, %s)\n", result.Tend, result.Go, result.Platform)
	})
}
