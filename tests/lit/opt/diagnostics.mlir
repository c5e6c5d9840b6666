// RUN: tritonpipe opt %s -tritongpu-accelerate-matmul -split-input-file -verify-diagnostics -o /dev/null

// The words are on the second line of the message.
#b = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [2], order = [0]}>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @long_message() {
    // expected-error-re @below {{invalid layout{{.*}}Layout has 2 warps per CTA}}
    %r = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32, #b>
    tt.return
  }
}

// -----

// expected-note @+1 {{prior use}}
tt.func @note_of_the_parser(%a: i32) {
  // expected-error @+1 {{expects different type}}
  %b = arith.addi %a, %a : i64
  tt.return
}

// -----

#b = #ttg.blocked<{sizePerThread = [4, 4], threadsPerWarp = [1, 32], warpsPerCTA = [4, 1], order = [1, 0]}>
#l = #ttg.dot_op<{opIdx = 0, parent = #b}>
#r = #ttg.dot_op<{opIdx = 1, parent = #b}>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func @warning_of_a_pass(%x: tensor<64x64xf8E5M2, #l>, %y: tensor<64x64xf8E5M2, #r>, %z: tensor<64x64xf32, #b>) -> tensor<64x64xf32, #b> {
    // expected-warning @below {{Forcing a different order}}
    %d = tt.dot %x, %y, %z {maxNumImpreciseAcc = 1073741824 : i32} : tensor<64x64xf8E5M2, #l> * tensor<64x64xf8E5M2, #r> -> tensor<64x64xf32, #b>
    tt.return %d : tensor<64x64xf32, #b>
  }
}
