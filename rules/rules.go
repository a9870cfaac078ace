// Package rules loads rules as data: profiles, which say what a line means, and
// thresholds, which say when to alert. The built-in profiles are YAML files in
// the format that users write, and each detector declares its own thresholds.
package rules

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/yamlfile"
)

//go:embed builtin/*.yaml
var builtin embed.FS

const maxFileMiB = 8

// Set is loaded rules. It never changes, and may be shared.
type Set = ruleset.Set

// Load returns the built-in rules with those of the given files laid over them,
// in order. A folder stands for its .yaml and .yml files. The error lists every
// mistake, each with its file and line. What loads but is probably a mistake is
// in the set's Warnings.
func Load(paths ...string) (*Set, error) {
	c := newCompiler()
	entries, err := fs.Glob(builtin, "builtin/*.yaml")
	if err != nil {
		return nil, err
	}
	for _, name := range entries {
		content, err := builtin.ReadFile(name)
		if err != nil {
			return nil, err
		}
		c.compileFile(name, content)
	}

	for _, path := range paths {
		files, err := ruleFiles(path)
		c.errs = append(c.errs, err)
		for _, name := range files {
			content, err := yamlfile.Read(name, maxFileMiB)
			if err != nil {
				c.errs = append(c.errs, fmt.Errorf("rules: %w", err))
			}
			c.compileFile(name, content)
		}
	}
	c.checkReferences()
	if err := errors.Join(c.errs...); err != nil {
		return nil, err
	}
	return c.set, nil
}

func ruleFiles(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("rules: %w", err)
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	var files []string
	for _, entry := range entries {
		// A mounted ConfigMap keeps its real files under names that start with a dot.
		if ext := strings.ToLower(filepath.Ext(entry.Name())); (ext == ".yaml" || ext == ".yml") && entry.Name()[0] != '.' {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	return files, err
}
