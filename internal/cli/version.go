package cli

import (
	"fmt"
	"runtime"

	"tend/internal/base/release"
	"tend/internal/base/style"
	"tend/internal/model/report"
)

type versionCommand struct{}

func (*versionCommand) Run(a *app) error {
	result := struct {
		Version  int    `json:"version"`
		Tend     string `json:"tend"`
		Go       string `json:"go"`
		Platform string `json:"platform"`
	}{report.Version, release.Version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	return printResult(a, result, func(style.Style) string {
		return fmt.Sprintf("tend %s (%s, %s)\n", result.Tend, result.Go, result.Platform)
	})
}
