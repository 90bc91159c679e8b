package display

import (
	"encoding/json"
	"io"
)

// JSON writes a value indented, with <, > and & left as they are.
func JSON(w io.Writer, v any) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(v)
}
