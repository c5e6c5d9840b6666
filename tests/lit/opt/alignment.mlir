// RUN: tritonpipe opt %s -test-print-alignment -split-input-file -verify-diagnostics -o /dev/null

tt.func @rows(%x: !tt.ptr<f32> {tt.divisibility = 16 : i32}) {
  // expected-remark @below {{contiguity = [64], divisibility = [1073741824], constancy = [1], constant_value = <none>}}
  %offsets = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
  // expected-remark @below {{contiguity = [1], divisibility = [16], constancy = [64]}}
  %base = tt.splat %x : !tt.ptr<f32> -> tensor<64x!tt.ptr<f32>>
  // expected-remark-re @below {{tt.addptr {{.*}} => contiguity = [64], divisibility = [16]}}
  %pointers = tt.addptr %base, %offsets : tensor<64x!tt.ptr<f32>>, tensor<64xi32>
  tt.return
}

// -----

tt.func @does_not_verify(%x: i32) {
  // expected-error @+1 {{has 1 operands, but enclosing function (@does_not_verify) returns 0}}
  tt.return %x : i32
}

// -----

tt.func @bits_casts_and_dead_code(%x: tensor<8x8xi32> {tt.contiguity = dense<[2, 4]> : tensor<2xi32>}) {
  // expected-remark @below {{constant_value = 9}}
  %nine = arith.constant dense<9> : tensor<8xi32>
  // expected-remark @below {{constancy = [8], constant_value = 1}}
  %true = arith.cmpi sge, %nine, %nine : tensor<8xi32>
  // expected-remark @below {{contiguity = [2, 4]}}
  %packed = builtin.unrealized_conversion_cast %x : tensor<8x8xi32> to !llvm.struct<(i32)>
  // expected-remark @below {{contiguity = [1],}}
  %flat = builtin.unrealized_conversion_cast %packed : !llvm.struct<(i32)> to tensor<64xi32>
  // expected-remark @below {{constant_value = 0}}
  %false = arith.constant false
  scf.if %false {
    // expected-remark @below {{constant_value = <none>}}
    %dead = arith.addi %nine, %nine : tensor<8xi32>
  } else {
    // expected-remark @below {{constant_value = 18}}
    %live = arith.addi %nine, %nine : tensor<8xi32>
  }
  tt.return
}
