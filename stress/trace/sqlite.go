package trace

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// database is an SQLite file that is open for reading. Its first error sticks.
type database struct {
	path string
	db   *sql.DB
	err  error
	// layout names the kind of database, and its version if it has one, for errors.
	layout string
}

func readSQLite(f *File, path string, withArguments bool) ([]*Trace, error) {
	onDisk, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// SQLite reads only a plain file, so one that is packed or piped is first written out.
	if info, err := f.file.Stat(); err != nil || f.packed || !info.Mode().IsRegular() {
		spool, err := os.CreateTemp("", "hipstress-*.sqlite")
		if err != nil {
			return nil, err
		}
		defer os.Remove(spool.Name())
		_, err = io.Copy(spool, f)
		if err = errors.Join(err, spool.Close()); err != nil {
			return nil, err
		}
		onDisk = spool.Name()
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: onDisk, RawQuery: "mode=ro"}).String())
	if err != nil {
		return nil, err
	}
	defer db.Close()

	d := &database{path: path, db: db}
	var traces []*Trace
	switch {
	case d.has("StringIds", "value"):
		traces = readNsys(d, withArguments)
	case d.has("kernels", "dispatch_id"), d.has("kernels", "stack_id"):
		traces = readRocpd(d)
	case d.err == nil:
		return nil, unreadDatabase(d)
	}
	return traces, d.explain()
}

// explain returns the database's error in terms that a user can act on.
func (d *database) explain() error {
	failure, fromSQLite := errors.AsType[*sqlite.Error](d.err)
	if !fromSQLite {
		return d.err
	}
	switch primary := failure.Code() & 0xff; primary {
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return errors.New("the database is cut off or damaged: the tool was stopped, or the copy is incomplete")
	case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED:
		return errors.New("the database is still being written; wait for the tool to finish")
	case sqlite3.SQLITE_ERROR:
		return d.unknownLayout("its tables or views are not as expected")
	default:
		return fmt.Errorf("the database cannot be read: %w", d.err)
	}
}

func (d *database) unknownLayout(why string) error {
	return fmt.Errorf("hipstress does not know the layout of this %s: %s; use a newer hipstress, or %s",
		cmp.Or(d.layout, "database"), why, convertToOpen)
}

// columns returns a list of columns for a query, given with spaces between them. A column may have several names,
// with | between them. If the table lacks a column, the error names it.
func (d *database) columns(table, list string) string {
	var chosen []string
	for column := range strings.FieldsSeq(list) {
		names := strings.Split(column, "|")
		found := slices.IndexFunc(names, func(name string) bool { return d.has(table, name) })
		if found < 0 && d.err == nil {
			d.err = d.unknownLayout(fmt.Sprintf("%s has no column %s", table, names[0]))
		}
		chosen = append(chosen, `"`+names[max(found, 0)]+`"`)
	}
	return strings.Join(chosen, ", ")
}

// has reports whether a table or view exists and has that column.
func (d *database) has(table, column string) (found bool) {
	d.each(fmt.Sprintf("SELECT name FROM pragma_table_info('%s')", table), func(r row) {
		found = found || strings.EqualFold(r.text(0), column)
	})
	return found
}

// columnOrNull returns the column's name if the table has it, and NULL otherwise.
func (d *database) columnOrNull(table, column string) string {
	if d.has(table, column) {
		return column
	}
	return "NULL"
}

// each visits the rows of a query.
func (d *database) each(query string, visit func(row)) {
	if d.err != nil {
		return
	}
	rows, err := d.db.QueryContext(context.Background(), query)
	if err != nil {
		d.err = err
		return
	}
	defer rows.Close()
	columns, err := rows.Columns()
	values := make(row, len(columns))
	targets := make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	for err == nil && rows.Next() {
		if err = rows.Scan(targets...); err == nil {
			visit(values)
		}
	}
	d.err = errors.Join(err, rows.Err())
}

// row holds one row's values. A NULL, or a value of another type, reads as zero.
type row []any

func (r row) integer(i int) int64 {
	if v, ok := r[i].(float64); ok {
		return int64(v)
	}
	v, _ := r[i].(int64)
	return v
}

func (r row) float(i int) float64 {
	if v, ok := r[i].(float64); ok {
		return v
	}
	return float64(r.integer(i))
}

func (r row) text(i int) string {
	v, _ := r[i].(string)
	return v
}

func (r row) extent(i int) [3]uint32 { return extent(r.integer(i), r.integer(i+1), r.integer(i+2)) }
