package body Shapes is
   type Bytes is array (Positive range <>) of Character with Volatile_Components;

   Calls : Natural := 0 with Volatile;

   procedure Move (Item : Shape) is
      Buffer : Bytes (1 .. 500);
   begin
      Buffer (1) := 'x';
   end Move;

   procedure Draw (Item : Circle) is
      Buffer : Bytes (1 .. 2000);
   begin
      Buffer (1) := 'x';
   end Draw;

   procedure Draw (Item : Square) is
      Buffer : Bytes (1 .. 1000);
   begin
      Buffer (1) := 'x';
   end Draw;

   procedure Print (Item : Square) is
      Buffer : Bytes (1 .. 3000);
   begin
      Buffer (1) := 'x';
   end Print;

   procedure Move (Item : Tile) is
      Buffer : Bytes (1 .. 5000);
   begin
      Buffer (1) := 'x';
   end Move;

   procedure Print (Item : Tile) is
      Buffer : Bytes (1 .. 4000);
   begin
      Buffer (1) := 'x';
   end Print;

   --  At -O2 this is inlined, and its dispatching call is recorded under a name that has no body.
   procedure Redraw (Item : Shape'Class) is
   begin
      Item.Draw;
   end Redraw;

   procedure Draw_Any (Item : Shape'Class) is
   begin
      Redraw (Item);
      Calls := 1;
   end Draw_Any;

   procedure Draw_Square (Item : Square'Class) is
   begin
      Item.Draw;
      Calls := 2;
   end Draw_Square;

   procedure Move_Circle (Item : Circle'Class) is
   begin
      Item.Move;
      Calls := 3;
   end Move_Circle;

   procedure Print_Any (Item : Printable'Class) is
   begin
      Item.Print;
      Calls := 4;
   end Print_Any;
end Shapes;
