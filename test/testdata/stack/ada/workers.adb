with Shapes;

package body Workers is
   task body Painter is
      Item : Shapes.Circle;
   begin
      Shapes.Draw_Any (Item);
   end Painter;

   task body Printer is
      Item : Shapes.Tile;
   begin
      Shapes.Print_Any (Item);
   end Printer;
end Workers;
