package importer

import (
	"fmt"
	"slices"

	"hipstress/stress/program"
)

// nameTable names objects. A thread reuses the name of an object that it has destroyed, so that the turns of a loop
// which makes and destroys objects come out alike.
type nameTable struct {
	// names is indexed by an object's id.
	names []string
	// free holds the names that each thread has given back, and counts the names that each class has had.
	free   map[freeKey][]string
	counts map[program.Role]int
}

type freeKey struct {
	class  program.Role
	thread int
}

// guessedOwner stands for the thread of an object that has to have a new name.
const guessedOwner = -2

func newNameTable(objects int) nameTable {
	t := nameTable{names: make([]string, objects), free: map[freeKey][]string{}, counts: map[program.Role]int{}}
	t.names[nullStreamID] = program.NullStream
	t.names[perThreadStreamID] = program.PerThreadStream
	return t
}

func (t *nameTable) has(id objectID) bool { return t.names[id] != "" }

// of returns an object's name, and gives it one of a thread's if it has none.
func (t *nameTable) of(id objectID, o *object, thread int) string {
	if t.has(id) {
		return t.names[id]
	}
	key := freeKey{o.class, thread}
	if free := t.free[key]; len(free) > 0 {
		t.names[id] = free[0]
		t.free[key] = free[1:]
		return t.names[id]
	}
	noun := o.class.String()
	if o.standsIn {
		noun = [...]string{onDevice: "device", pinned: "pinned", pageable: "pageable"}[o.space]
	}
	t.names[id] = fmt.Sprint(noun, t.counts[o.class])
	t.counts[o.class]++
	return t.names[id]
}

// release lets the thread that has destroyed an object use its name again. The names stay in order, so that a turn
// gets the same ones whatever the order in which the last turn gave them back.
func (t *nameTable) release(id objectID, class program.Role, thread int) {
	key := freeKey{class, thread}
	at, _ := slices.BinarySearch(t.free[key], t.names[id])
	t.free[key] = slices.Insert(t.free[key], at, t.names[id])
}
