package scenario

import "encoding/json"

// Schema returns the JSON Schema of the file format, with the workloads of this program.
// It describes the usual spelling, and so is stricter than [Parse] on letter case and quotes.
func Schema() []byte {
	schema := new(file).shape().schema()
	schema["$schema"] = "http://json-schema.org/draft-07/schema#"
	schema["title"] = "hipstress scenario"
	data, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		panic(err) // Only an infinite bound can cause this.
	}
	return append(data, '\n')
}
