package page

// HeatMap shows a figure for each pair of a row and a column.
type HeatMap struct {
	Title, Caption string
	// Labels head both the rows and the columns.
	Labels []string
	Rows   [][]Tile
}

// Tile is one pair in a heat map. It is blank if it has no text.
type Tile struct {
	// Text is the figure, and Label what shows when the pointer rests on it.
	Text, Label string
	// Shade runs from 0 to 100, for the highest figure.
	Shade int
	// Marked is set for a figure that stands out from its like.
	Marked bool
}
