package mutate

import (
	"path"
	"regexp"
	"strconv"
	"strings"
)

var (
	metadataLine  = regexp.MustCompile(`(?m)^(!\d+) = (?:distinct )?!DI\w+\((.*)\)$`)
	metadataField = regexp.MustCompile(`(\w+): ("[^"]*"|[^,]+)`)
	debugTag      = regexp.MustCompile(`!dbg (!\d+)`)
)

// debugInfo holds the fields of each node of an IR file's debug information, by the node's name.
type debugInfo map[string]map[string]string

func readDebugInfo(ir string) debugInfo {
	info := debugInfo{}
	for _, node := range metadataLine.FindAllStringSubmatch(ir, -1) {
		fields := map[string]string{}
		for _, field := range metadataField.FindAllStringSubmatch(node[2], -1) {
			fields[field[1]] = strings.Trim(field[2], `"`)
		}
		info[node[1]] = fields
	}
	return info
}

// source returns where an instruction came from, innermost first. It is empty if the compiler lost track.
func (info debugInfo) source(instruction string) (chain []Location) {
	tag := debugTag.FindStringSubmatch(instruction)
	if tag == nil {
		return nil
	}
	for node := info[tag[1]]; node != nil; node = info[node["inlinedAt"]] {
		scope := info[node["scope"]]
		location := Location{File: path.Base(info[scope["file"]]["filename"])}
		for scope != nil && scope["name"] == "" {
			scope = info[scope["scope"]]
		}
		location.Function, _, _ = strings.Cut(scope["name"], "<")
		location.Line, _ = strconv.Atoi(node["line"])
		location.Column, _ = strconv.Atoi(node["column"])
		chain = append(chain, location)
	}
	return chain
}
