//go:build !purego

#include "textflag.h"

// Every kernel is one loop, made of a way to load and a step. SI walks the query
// and DI the row. Y0 to Y3 hold the sums, and Y4 to Y7 the squares.

// A load puts four elements of the row into y as float64. x is y's lower half.
#define LOAD_FLOAT32(at, x, y) VCVTPS2PD (4*at)(DI), y
#define LOAD_FLOAT64(at, x, y) VMOVUPD (8*at)(DI), y
#define LOAD_INT8(at, x, y) VPMOVSXBD (at)(DI), x; VCVTDQ2PD x, y

#define STEP_DOT(at, y, sum, squares) VFMADD231PD (8*at)(SI), y, sum
#define STEP_COSINE(at, y, sum, squares) VFMADD231PD (8*at)(SI), y, sum; VFMADD231PD y, y, squares
#define STEP_L2(at, y, sum, squares) VSUBPD (8*at)(SI), y, y; VFMADD231PD y, y, sum

// TOTAL adds up four registers into the lowest lane of x, a's lower half.
#define TOTAL(a, b, c, d, x) \
	VADDPD       b, a, a;   \
	VADDPD       d, c, c;   \
	VADDPD       c, a, a;   \
	VEXTRACTF128 $1, a, X8; \
	VADDPD       X8, x, x;  \
	VUNPCKHPD    x, x, X8;  \
	VADDSD       X8, x, x

// The prefetch reaches into the rows that follow, and cannot fault.
#define KERNEL(LOAD, STEP, width) \
	MOVQ   query+0(FP), SI;                       \
	MOVQ   row+8(FP), DI;                         \
	MOVQ   n+16(FP), CX;                          \
	VXORPD Y0, Y0, Y0; VXORPD Y1, Y1, Y1;         \
	VXORPD Y2, Y2, Y2; VXORPD Y3, Y3, Y3;         \
	VXORPD Y4, Y4, Y4; VXORPD Y5, Y5, Y5;         \
	VXORPD Y6, Y6, Y6; VXORPD Y7, Y7, Y7;         \
	JMP    trySixteen;                            \
	PCALIGN $32;                                  \
sixteen:                                          \
	PREFETCHT0 2048(DI);                          \
	LOAD(0, X8, Y8); STEP(0, Y8, Y0, Y4);         \
	LOAD(4, X9, Y9); STEP(4, Y9, Y1, Y5);         \
	LOAD(8, X10, Y10); STEP(8, Y10, Y2, Y6);      \
	LOAD(12, X11, Y11); STEP(12, Y11, Y3, Y7);    \
	ADDQ   $(16*8), SI;                           \
	ADDQ   $(16*width), DI;                       \
trySixteen:                                       \
	SUBQ   $16, CX;                               \
	JGE    sixteen;                               \
	ADDQ   $16, CX;                               \
	JZ     done;                                  \
four:                                             \
	LOAD(0, X8, Y8); STEP(0, Y8, Y0, Y4);         \
	ADDQ   $(4*8), SI;                            \
	ADDQ   $(4*width), DI;                        \
	SUBQ   $4, CX;                                \
	JG     four;                                  \
done:                                             \
	TOTAL(Y0, Y1, Y2, Y3, X0);                    \
	TOTAL(Y4, Y5, Y6, Y7, X4);                    \
	VMOVSD X0, sum+24(FP);                        \
	VMOVSD X4, squares+32(FP);                    \
	VZEROUPPER;                                   \
	RET

TEXT ·cosineFloat32(SB), NOSPLIT, $0-40
	KERNEL(LOAD_FLOAT32, STEP_COSINE, 4)

TEXT ·l2Float32(SB), NOSPLIT, $0-40
	KERNEL(LOAD_FLOAT32, STEP_L2, 4)

TEXT ·dotFloat32(SB), NOSPLIT, $0-40
	KERNEL(LOAD_FLOAT32, STEP_DOT, 4)

TEXT ·cosineFloat64(SB), NOSPLIT, $0-40
	KERNEL(LOAD_FLOAT64, STEP_COSINE, 8)

TEXT ·l2Float64(SB), NOSPLIT, $0-40
	KERNEL(LOAD_FLOAT64, STEP_L2, 8)

TEXT ·dotFloat64(SB), NOSPLIT, $0-40
	KERNEL(LOAD_FLOAT64, STEP_DOT, 8)

TEXT ·cosineInt8(SB), NOSPLIT, $0-40
	KERNEL(LOAD_INT8, STEP_COSINE, 1)

TEXT ·l2Int8(SB), NOSPLIT, $0-40
	KERNEL(LOAD_INT8, STEP_L2, 1)

TEXT ·dotInt8(SB), NOSPLIT, $0-40
	KERNEL(LOAD_INT8, STEP_DOT, 1)
