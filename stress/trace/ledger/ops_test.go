package ledger

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"hipstress/hipc"
)

func TestEveryOperationIsRecordedAndReadBack(t *testing.T) {
	data := record(t, filepath.Join(t.TempDir(), "l"), func(w *Writer) {
		r := w.Recorder("")
		defer r.Close()
		recorded := r.Wrap(hipc.DoerFunc(func(*hipc.Call) error { return nil }))
		for op := hipc.OpNone + 1; op < hipc.NumOps; op++ {
			if err := recorded.Do(&hipc.Call{Op: op, Done: true, Kernel: &hipc.Kernel{Name: "k"}}); err != nil {
				t.Errorf("%v; add a row to opRules", err)
			}
		}
	})
	calls := callsOf(readOne(t, data))
	if len(calls) != int(hipc.NumOps)-1 || hipc.NumOps > tagKernel {
		t.Fatalf("read %d calls of %d operations", len(calls), hipc.NumOps-1)
	}
	for i, c := range calls {
		if want := hipc.Op(i + 1); c.Op != want {
			t.Errorf("%v is read back as %v; each operation needs a name of its own", want, c.Op)
		}
	}
}

func TestACallWithoutARuleIsNotMade(t *testing.T) {
	record(t, filepath.Join(t.TempDir(), "l"), func(w *Writer) {
		r := w.Recorder("")
		defer r.Close()
		recorded := r.Wrap(hipc.DoerFunc(func(*hipc.Call) error {
			t.Error("the call was made")
			return nil
		}))
		if recorded.Do(&hipc.Call{Op: hipc.OpNone}) == nil {
			t.Error("the call succeeded")
		}
	})
}

func TestACallOfALaterReleaseIsRefusedOnlyIfItWasMade(t *testing.T) {
	data := record(t, filepath.Join(t.TempDir(), "l"), story)
	readOne(t, bytes.ReplaceAll(data, []byte("hipHostFree"), []byte("hipNewThing")))
	_, err := Read(bytes.NewReader(bytes.ReplaceAll(data, []byte(`"hipMemset"`), []byte(`"hipFuture"`))))
	if err == nil || !strings.Contains(err.Error(), `does not know the call "hipFuture"`) {
		t.Error("got", err)
	}
}
