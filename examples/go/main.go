// libpca from Go 1.21 or newer, through cgo. In this directory, with libpca installed:
//
//	go run .
package main

// #cgo pkg-config: pca
// #include <pca/pca.h>
import "C"

import (
	"errors"
	"fmt"
	"log"
	"math"
	"runtime"
	"slices"
	"unsafe"
)

// Error is a failure that libpca reported. Row and Col are 0-based, and -1 unless an element caused it.
type Error struct {
	Row, Col int
	Message  string
}

func (e *Error) Error() string { return e.Message }

func checkStatus(status C.pca_status, cError *C.pca_error) error {
	if status == C.PCA_OK {
		return nil
	}
	return &Error{int(cError.row), int(cError.col), C.GoString(&cError.message[0])}
}

// pinSlice lets a C struct point into a Go slice, which cgo otherwise forbids.
func pinSlice(pinner *runtime.Pinner, values []float64) unsafe.Pointer {
	if len(values) == 0 {
		return nil
	}
	pinner.Pin(&values[0])
	return unsafe.Pointer(&values[0])
}

// makeInput describes rows of cols values each, without copying them.
func makeInput(pinner *runtime.Pinner, x []float64, cols int) (C.pca_input, error) {
	if cols < 1 || len(x)%cols != 0 {
		return C.pca_input{}, fmt.Errorf("%d values do not make rows of %d", len(x), cols)
	}
	return C.pca_input_row_major(pinSlice(pinner, x), C.PCA_F64, C.int64_t(len(x)/cols), C.int64_t(cols)), nil
}

// Model is a fitted model. Any number of goroutines may use it until Close.
type Model struct {
	handle *C.pca_model
	d, k   int
}

// Fit fits k components to x, which holds rows of d values each.
func Fit(x []float64, d, k int) (*Model, error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	input, err := makeInput(&pinner, x, d)
	if err != nil {
		return nil, err
	}

	var cError C.pca_error
	var options *C.pca_options
	if err := checkStatus(C.pca_options_new(&options, &cError), &cError); err != nil {
		return nil, err
	}
	defer C.pca_options_free(options)
	C.pca_options_set_components(options, C.int64_t(k))

	var handle *C.pca_model
	if err := checkStatus(C.pca_fit(options, &input, &handle, &cError), &cError); err != nil {
		return nil, err
	}
	return &Model{handle, d, k}, nil
}

// Transform returns the scores of x in row-major order.
func (m *Model) Transform(x []float64) ([]float64, error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	input, err := makeInput(&pinner, x, m.d)
	if err != nil {
		return nil, err
	}

	scores := make([]float64, int(input.rows)*m.k)
	output := C.pca_output_row_major(pinSlice(&pinner, scores), C.PCA_F64, input.rows, C.int64_t(m.k))
	var cError C.pca_error
	if err := checkStatus(C.pca_transform(m.handle, &input, &output, &cError), &cError); err != nil {
		return nil, err
	}
	return scores, nil
}

// copyArray copies an array that is valid only until its model is freed.
func copyArray(values *C.double, length int) []float64 {
	return slices.Clone(unsafe.Slice((*float64)(values), length))
}

// Variances returns the variance along each component.
func (m *Model) Variances() []float64 {
	return copyArray(C.pca_model_explained_variance(m.handle), m.k)
}

// Components returns the components in row-major order.
func (m *Model) Components() []float64 { return copyArray(C.pca_model_components(m.handle), m.k*m.d) }

// Close frees the model. It is idempotent.
func (m *Model) Close() {
	C.pca_model_free(m.handle)
	*m = Model{}
}

func printValues(name string, values []float64) {
	fmt.Print(name)
	for _, value := range values {
		fmt.Printf(" %.6f", value)
	}
	fmt.Println()
}

func run() error {
	x := []float64{30, 35, 22, 41, 18, 19, 10, 25}
	model, err := Fit(x, 2, 1)
	if err != nil {
		return err
	}
	defer model.Close()
	scores, err := model.Transform(x)
	if err != nil {
		return err
	}
	printValues("variance", model.Variances())
	printValues("component", model.Components())
	printValues("scores", scores)

	x[2*2+1] = math.NaN()
	var pcaError *Error
	if _, err := model.Transform(x); errors.As(err, &pcaError) {
		fmt.Printf("refused row %d, column %d: %v\n", pcaError.Row, pcaError.Col, pcaError)
	}
	return nil
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}
