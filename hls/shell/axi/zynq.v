// A whole Zynq-7000 design: each unit has its registers behind GP0, and an HP port to itself.
//
// It has no pins. The wires to the PS7 are long, so every signal into it comes straight from a
// register, and every signal out of it goes straight to one, but for the READY of a handshake.
module ntru_zynq;
  localparam UNITS = `NTRU_UNITS;
  localparam [31:0] FIRST_UNIT = 32'h40000000, UNIT_STRIDE = 32'h10000;

  wire [3:0] fclk, fclk_resetn;
  wire clk;
  BUFG clock_buffer (.I(fclk[0]), .O(clk));

  // The processor's reset is asynchronous. Starting at zero also resets a design that is loaded
  // without one.
  (* ASYNC_REG = "TRUE" *) reg [1:0] synchroniser = 0;
  reg resetn = 0;
  always @(posedge clk) {resetn, synchroniser} <= {synchroniser, fclk_resetn[0]};

  wire [31:0] gp_awaddr, gp_wdata, gp_araddr, gp_rdata;
  wire [11:0] gp_awid, gp_bid, gp_arid, gp_rid;
  wire [3:0] gp_awlen, gp_wstrb, gp_arlen;
  wire [1:0] gp_awsize, gp_awburst, gp_arsize, gp_arburst;
  wire gp_awvalid, gp_awready, gp_wvalid, gp_wready, gp_bvalid, gp_bready;
  wire gp_arvalid, gp_arready, gp_rlast, gp_rvalid, gp_rready;

  wire [11:0] unit_awaddr, unit_araddr;
  wire [31:0] unit_wdata;
  wire [3:0] unit_wstrb;
  wire [32*UNITS-1:0] unit_rdata;
  wire [UNITS-1:0] unit_write_valid, unit_write_ready, unit_bvalid;
  wire [UNITS-1:0] unit_arvalid, unit_arready, unit_rvalid;

  ntru_gp_bridge #(.UNITS(UNITS), .FIRST_UNIT(FIRST_UNIT), .UNIT_STRIDE(UNIT_STRIDE)) bridge (
      .clk(clk), .resetn(resetn),
      .awid(gp_awid), .awaddr(gp_awaddr), .awlen(gp_awlen), .awsize(gp_awsize),
      .awburst(gp_awburst), .awvalid(gp_awvalid), .awready(gp_awready),
      .wdata(gp_wdata), .wstrb(gp_wstrb), .wvalid(gp_wvalid), .wready(gp_wready),
      .bid(gp_bid), .bvalid(gp_bvalid), .bready(gp_bready),
      .arid(gp_arid), .araddr(gp_araddr), .arlen(gp_arlen), .arsize(gp_arsize),
      .arburst(gp_arburst), .arvalid(gp_arvalid), .arready(gp_arready),
      .rid(gp_rid), .rdata(gp_rdata), .rlast(gp_rlast), .rvalid(gp_rvalid), .rready(gp_rready),
      .unit_awaddr(unit_awaddr), .unit_wdata(unit_wdata), .unit_wstrb(unit_wstrb),
      .unit_write_valid(unit_write_valid), .unit_write_ready(unit_write_ready),
      .unit_bvalid(unit_bvalid),
      .unit_araddr(unit_araddr), .unit_arvalid(unit_arvalid), .unit_arready(unit_arready),
      .unit_rdata(unit_rdata), .unit_rvalid(unit_rvalid));

  genvar index;
  generate
    for (index = 0; index < UNITS; index = index + 1) begin : units
      wire [63:0] rdata, wdata;
      wire [31:0] araddr, awaddr;
      wire [7:0] arlen, awlen, wstrb;
      wire [3:0] arcache, awcache;
      wire [2:0] arsize, awsize, arprot, awprot;
      wire [1:0] arburst, awburst, rresp, bresp;
      wire arvalid, arready, rlast, rvalid, rready;
      wire awvalid, awready, wlast, wvalid, wready, bvalid, bready;

      ntru_axi #(.PORT_BITS(64), .ADDRESS_BITS(32)) unit (
          .aclk(clk), .aresetn(resetn),
          .s_axi_control_awaddr(unit_awaddr), .s_axi_control_awvalid(unit_write_valid[index]),
          .s_axi_control_awready(unit_write_ready[index]),
          .s_axi_control_wdata(unit_wdata), .s_axi_control_wstrb(unit_wstrb),
          .s_axi_control_wvalid(unit_write_valid[index]), .s_axi_control_wready(),
          .s_axi_control_bresp(), .s_axi_control_bvalid(unit_bvalid[index]),
          .s_axi_control_bready(1'b1),
          .s_axi_control_araddr(unit_araddr), .s_axi_control_arvalid(unit_arvalid[index]),
          .s_axi_control_arready(unit_arready[index]),
          .s_axi_control_rdata(unit_rdata[32*index+:32]), .s_axi_control_rresp(),
          .s_axi_control_rvalid(unit_rvalid[index]), .s_axi_control_rready(1'b1),
          .m_axi_araddr(araddr), .m_axi_arlen(arlen), .m_axi_arsize(arsize),
          .m_axi_arburst(arburst), .m_axi_arcache(arcache), .m_axi_arprot(arprot),
          .m_axi_arvalid(arvalid), .m_axi_arready(arready),
          .m_axi_rdata(rdata), .m_axi_rresp(rresp), .m_axi_rlast(rlast),
          .m_axi_rvalid(rvalid), .m_axi_rready(rready),
          .m_axi_awaddr(awaddr), .m_axi_awlen(awlen), .m_axi_awsize(awsize),
          .m_axi_awburst(awburst), .m_axi_awcache(awcache), .m_axi_awprot(awprot),
          .m_axi_awvalid(awvalid), .m_axi_awready(awready),
          .m_axi_wdata(wdata), .m_axi_wstrb(wstrb), .m_axi_wlast(wlast),
          .m_axi_wvalid(wvalid), .m_axi_wready(wready),
          .m_axi_bresp(bresp), .m_axi_bvalid(bvalid), .m_axi_bready(bready));
    end
  endgenerate

  (* keep *) PS7 ps (
`NTRU_HP_PORTS
      .MAXIGP0ACLK(clk),
      .MAXIGP0AWID(gp_awid), .MAXIGP0AWADDR(gp_awaddr), .MAXIGP0AWLEN(gp_awlen),
      .MAXIGP0AWSIZE(gp_awsize), .MAXIGP0AWBURST(gp_awburst),
      .MAXIGP0AWVALID(gp_awvalid), .MAXIGP0AWREADY(gp_awready),
      .MAXIGP0WDATA(gp_wdata), .MAXIGP0WSTRB(gp_wstrb),
      .MAXIGP0WVALID(gp_wvalid), .MAXIGP0WREADY(gp_wready),
      .MAXIGP0BID(gp_bid), .MAXIGP0BRESP(2'b00),
      .MAXIGP0BVALID(gp_bvalid), .MAXIGP0BREADY(gp_bready),
      .MAXIGP0ARID(gp_arid), .MAXIGP0ARADDR(gp_araddr), .MAXIGP0ARLEN(gp_arlen),
      .MAXIGP0ARSIZE(gp_arsize), .MAXIGP0ARBURST(gp_arburst),
      .MAXIGP0ARVALID(gp_arvalid), .MAXIGP0ARREADY(gp_arready),
      .MAXIGP0RID(gp_rid), .MAXIGP0RDATA(gp_rdata), .MAXIGP0RRESP(2'b00), .MAXIGP0RLAST(gp_rlast),
      .MAXIGP0RVALID(gp_rvalid), .MAXIGP0RREADY(gp_rready),
      .DDRARB(4'd0),  // Left open, as nextpnr would leave it, it marks DDR traffic as urgent.
      .FCLKCLK(fclk), .FCLKRESETN(fclk_resetn));
endmodule
