// Chart reads the output of `make bench`, and draws the passes over 10,000 files as SVG.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
)

const (
	width, rowHeight     = 720, 24
	barStart, longestBar = 110, 520
)

func main() {
	times, err := read(os.Stdin)
	if err != nil {
		fmt.Fprintln(os.Stderr, "chart:", err)
		os.Exit(1)
	}
	fmt.Print(draw(times))
}

// read gives the benchmark's figures by their units, such as first/tend-ms.
func read(output io.Reader) (map[string]float64, error) {
	for lines := bufio.NewScanner(output); lines.Scan(); {
		words := strings.Fields(lines.Text())
		if len(words) == 0 || !strings.HasPrefix(words[0], "BenchmarkPass/10000") {
			continue
		}
		figures := map[string]float64{}
		for i := 2; i+1 < len(words); i += 2 {
			figure, err := strconv.ParseFloat(words[i], 64)
			if err != nil {
				return nil, err
			}
			figures[words[i+1]] = figure
		}
		return figures, nil
	}
	return nil, errors.New("the input has no line for BenchmarkPass/10000")
}

func draw(figures map[string]float64) string {
	var longest float64
	for unit, figure := range figures {
		if strings.HasSuffix(unit, "-ms") {
			longest = max(longest, figure)
		}
	}
	var body strings.Builder
	y := 0
	for _, pass := range [][2]string{{"first", "First converge of 10,000 files"}, {"no-change", "With nothing to change"}} {
		y += rowHeight + 4
		fmt.Fprintf(&body, "<text x=\"12\" y=\"%d\" font-weight=\"bold\">%s</text>\n", y, pass[1])
		for _, name := range []string{"floor", "tend", "CFEngine", "mgmt", "Puppet"} {
			milliseconds, measured := figures[pass[0]+"/"+strings.ToLower(name)+"-ms"]
			if !measured {
				continue
			}
			y += rowHeight
			colour, length := "#9aa4b1", max(1, milliseconds/longest*longestBar)
			if name == "tend" {
				colour = "#14805e"
			}
			fmt.Fprintf(&body, "<text x=\"24\" y=\"%d\">%s</text><rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"16\" fill=\"%s\"/><text x=\"%.0f\" y=\"%[1]d\">%.2[8]f s</text>\n",
				y, name, barStart, y-13, length, colour, barStart+length+8, milliseconds/1000)
		}
		y += 8
	}
	return fmt.Sprintf("<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" font-family=\"sans-serif\" font-size=\"14\" fill=\"#1c2430\">\n"+
		"<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n%s</svg>\n", width, y+8, body.String())
}
