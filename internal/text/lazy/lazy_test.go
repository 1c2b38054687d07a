package lazy

import "testing"

func TestAPatternIsCompiledOnce(t *testing.T) {
	digits := Regexp(`\d+`)
	first, second := digits(), digits()
	if first != second || first.FindString("pid 42") != "42" {
		t.Errorf("got %p and %p for %v", first, second, first)
	}
}

func TestABadPatternFailsTheTestsThoughNothingUsesIt(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("it was accepted")
		}
	}()
	Regexp(`(`)
}
