// Command generate writes the Grafana dashboards into the directory above its own.
package main

//go:generate go run .

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	files, err := generate()
	if err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join("..", name), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// generate returns each dashboard's JSON by file name.
func generate() (map[string][]byte, error) {
	files := map[string][]byte{}
	for name, builder := range map[string]*boardBuilder{"maintenance.json": maintenance(), "fleet.json": fleet()} {
		board, err := builder.Build()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		numberPanels(board.Panels)
		showControls(board.Links, board.Annotations.List)
		var content bytes.Buffer
		encoder := json.NewEncoder(&content)
		encoder.SetIndent("", "  ")
		if err := encoder.Encode(board); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		files[name] = content.Bytes()
	}
	return files, nil
}
